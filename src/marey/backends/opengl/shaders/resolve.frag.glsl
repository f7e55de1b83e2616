// From light to the bytes of the picture: over the floor and the background, in sRGB with straight alpha.

#include "srgb"
#ifdef FLOOR
#include "floor"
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
#ifdef FLOOR
    if (sum.a < 1.0) sum += (1.0 - sum.a) * floor_light();
#endif
    vec4 behind = texelFetch(background, min(at, textureSize(background, 0) - 1), 0);
    pixel = behind;
    if (sum.a > 0.0) {
        sum += (1.0 - sum.a) * behind.a * vec4(linear_from_srgb(behind.rgb), 1.0);
        pixel = vec4(srgb_from_linear(min(sum.rgb / sum.a, 1.0)), sum.a);
    }
}
