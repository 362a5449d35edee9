#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(location = 0) in vec4 position;
layout(location = 0) out vec4 tint;
void main() {
  tint = position * float(kVariant);
  gl_Position = position;
}
