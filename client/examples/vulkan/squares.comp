#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Results { uint results[]; };

uint Square(uint n) { return n * n; }

void main() { results[gl_GlobalInvocationID.x] = Square(gl_GlobalInvocationID.x); }
