#version 460
#extension GL_GOOGLE_include_directive : require
#include "buffer.glsl"

// Linking removes the first, passes the second on as a constant, and moves the third.
layout(location = 0) out vec4 unread;
layout(location = 1) flat out uint fixed_number;
layout(location = 4) flat out uint instance;

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0;
    gl_Position = vec4(corner, 0.0, 1.0);
    unread = sin(corner.xyxy);
    fixed_number = FACTOR - 2u;
    instance = gl_InstanceIndex;
    results.first = 3u * FACTOR;
}
