// Gather a pixel's samples from the fine pinhole picture of its facet.

#include "lens"

uniform sampler2D light;
uniform mat3 texel_from_ray;
uniform vec2 offsets[SAMPLES], viewport;

out vec4 pixel;

void main() {
    vec2 place;
    mat2 steps;
    pixel = vec4(0.0);
    if (!through_lens(texel_from_ray, place, steps)) return;
    for (int number = 0; number < SAMPLES; number++) {
        vec2 texel = clamp(place + steps * offsets[number] + 0.5, vec2(0.0), viewport - 1.0);
        pixel += texelFetch(light, ivec2(texel), 0) / SAMPLES;
    }
}
