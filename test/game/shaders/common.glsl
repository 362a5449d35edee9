layout(constant_id = 0) const uint kVariant = 0;

// Enough work that a driver takes some milliseconds over it.
vec4 Shade(vec4 value) {
  for (uint octave = 1; octave <= 12; ++octave) {
    vec4 cell = fract(value * float(octave + kVariant));
    vec4 slope = normalize(cell.yzwx - cell + 0.1);
    value += sin(cell * 6.28) * pow(abs(dot(slope, cell)), 1.5) / float(octave);
  }
  return value;
}
