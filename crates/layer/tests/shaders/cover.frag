#version 460
#extension GL_GOOGLE_include_directive : require
#include "buffer.glsl"

layout(location = 1) flat in uint fixed_number;
layout(location = 4) flat in uint instance;

void main() {
    results.second = fixed_number + instance + FACTOR;
}
