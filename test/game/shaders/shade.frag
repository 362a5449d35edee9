#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) in vec4 tint;
layout(location = 0) out vec4 colour;
void main() { colour = Shade(texture(picture, tint.xy)); }
