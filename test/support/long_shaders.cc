#include "test/support/long_shaders.h"

#include <absl/strings/substitute.h>

#include "compiler/pipeline/run_passes.h"
#include "test/support/shaders.h"

namespace shadercache::testing {

const std::vector<Stanza>& Stanzas() {
  static const std::vector<Stanza> stanzas = {
      {"samples", "c = c * v[$0 % 64] + texture(image, uv + c.xy * $0.5);"},
      {"integers", "h = (h ^ words[$0]) * $01u + h * h; c.x += float(h + words[$0 + 7] * 3u);"},
      {"branches", "if (c.x > $0.5) c += texture(image, uv * $0.5); else if (c.y < 1) c.z *= 2;"},
      {"flags", "if ((flags & (1u << $0 % 16)) != 0u) c = c * v[$0 % 64] + $0.5;"},
      {"features",
       "if ((flags & (1u << $0 * $0 % 31)) != 0u && (flags & (1u << $0 % 29)) == 0u)"
       "  c += v[$0 % 64];"},
      {"stores", "if (words[$0] > $0u) words[$0 + 1] += uint(c.x);"},
      {"loops",
       "for (int i = 0; i < count; ++i) { if (c.x > $0.5) break;"
       "  for (int j = 0; j < 4; ++j) c += v[i + j]; }"},
      {"arrays",
       "{ float a[8]; for (int i = 0; i < 8; ++i) a[i] = c.x * i;"
       "  for (int i = 0; i < count; ++i) if (a[i & 7] > $0.5) c.x += a[(i + 1) & 7]; }"},
      {"calls", "c = Shade(c, $0.5);"},
  };
  return stanzas;
}

LongShader Repeat(const Stanza& stanza, int times) {
  std::string source = R"(
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 colour;
    layout(binding = 0) uniform sampler2D image;
    layout(binding = 1) uniform Material { vec4 v[64]; uint flags; int count; };
    layout(binding = 2) buffer Words { uint words[]; };
    vec4 Shade(vec4 c, float k) {
      if (c.w < k) return c;
      for (int i = 0; i < count; ++i) {
        if (c.x > v[i].x) return c * k;
        c += v[i];
      }
      return c + k;
    }
    void main() {
      vec4 c = texture(image, uv);
      uint h = flags;
  )";
  for (int i = 1; i <= times; ++i) absl::SubstituteAndAppend(&source, stanza.text, i);
  LongShader shader{ModuleOf(Glsl("frag", source + "colour = c; }"))};
  shader.candidate = RunPasses(*MakeLibraryToolchain(), shader.reference,
                               {"merge-return", "inline-entry-points-exhaustive",
                                "eliminate-local-single-block", "ssa-rewrite"})
                         .value();
  return shader;
}

}  // namespace shadercache::testing
