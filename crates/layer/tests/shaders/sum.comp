#version 460
#extension GL_GOOGLE_include_directive : require
#include "buffer.glsl"

void main() {
    uint sum = 0u;
    for (uint term = 1u; term <= FACTOR; term++) sum += term;
    results.first = sum;
    results.second = 2u * FACTOR;
}
