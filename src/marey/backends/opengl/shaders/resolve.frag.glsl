// From light to the bytes of the picture: over the floor and the background, in sRGB with straight alpha.

#include "srgb"
#if defined(FLOOR) || defined(BACKDROP)
#include "lights"
#include "lens"
#include "tone_mapping"

uniform mat3 ray_from_pixel, pixel_from_ray;
uniform vec4 axis;

#ifdef FLOOR
#include "floor"
#endif

// The floor over the environment, premultiplied.
vec4 last_layers() {
    vec2 place = gl_FragCoord.xy - 0.5;
    mat2 steps = mat2(1.0);
    vec4 sum = vec4(0.0);
#ifdef DISTORTED
    if (!through_lens(pixel_from_ray, place, steps)) return sum;
#endif
#ifdef FLOOR
    sum = floor_light(place, steps);
#endif
#if defined(BACKDROP) && defined(ORTHOGRAPHIC)
    sum += (1.0 - sum.a) * vec4(tone_mapped(radiance_from(axis.xyz)), 1.0);
#elif defined(BACKDROP)
    sum += (1.0 - sum.a) * vec4(tone_mapped(radiance_from(vec3(place, 1.0) * ray_from_pixel)), 1.0);
#endif
    return sum;
}
#endif

uniform sampler2D light, background;

out vec4 pixel;

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
#ifdef DIRECT
    vec4 sum = vec4(0.0);  // The depth test has left only the pixels that nothing covers.
#else
    vec4 sum = texelFetch(light, at, 0);
#endif
#if defined(FLOOR) || defined(BACKDROP)
    if (sum.a < 1.0) sum += (1.0 - sum.a) * last_layers();
#endif
    vec4 behind = texelFetch(background, min(at, textureSize(background, 0) - 1), 0);
    vec4 whole = sum + (1.0 - sum.a) * behind.a * vec4(linear_from_srgb(behind.rgb), 1.0);
#ifdef LINEAR
    pixel = whole;
#else
    pixel = sum.a > 0.0 ? vec4(srgb_from_linear(min(whole.rgb / whole.a, 1.0)), whole.a) : behind;
#endif
}
