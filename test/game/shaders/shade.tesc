#version 460
layout(vertices = 3) out;
layout(location = 0) in vec4 given[];
layout(location = 0) out vec4 tint[];
void main() {
  tint[gl_InvocationID] = given[gl_InvocationID];
  gl_TessLevelInner[0] = 2;
  gl_TessLevelOuter[gl_InvocationID] = 2;
}
