#version 460
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec4 given[];
layout(location = 0) out vec4 tint;
void main() {
  for (int corner = 0; corner < 3; ++corner) {
    tint = given[corner];
    gl_Position = given[2 - corner];
    EmitVertex();
  }
}
