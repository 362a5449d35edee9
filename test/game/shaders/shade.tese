#version 460
layout(triangles) in;
layout(location = 0) in vec4 given[];
layout(location = 0) out vec4 tint;
void main() {
  tint = mat3x4(given[0], given[1], given[2]) * gl_TessCoord;
  gl_Position = tint;
}
