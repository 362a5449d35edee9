#version 450
layout(set = 0, binding = 0) uniform Camera { mat4 view_projection; };
layout(set = 1, binding = 0) readonly buffer Skeleton { mat4 bones[]; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in uvec4 joints;
layout(location = 3) in vec4 weights;
layout(location = 0) out vec3 world_normal;

void main() {
  mat4 pose = mat4(0.0);
  for (int i = 0; i < 4; ++i) pose += weights[i] * bones[joints[i]];
  world_normal = mat3(pose) * normal;
  gl_Position = view_projection * pose * vec4(position, 1.0);
}
