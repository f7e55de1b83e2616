// glTF's metallic-roughness model, under a sky and a ground.
// Radiance is in units where a white matte surface that faces a light of 1 is white, so pi has cancelled throughout.

#if SHADOWS > 0
#include "shadowing"
#endif

uniform vec3 ambient_mean, ambient_excess;
#if LAMPS > 0
// Radiance and 1 / range^2 (negative if directional); the way toward it and the cone's scale; its place and the offset.
uniform mat3x4 lamps[LAMPS];
#endif

const float DIELECTRIC = 0.04;  // what a non-metal reflects when seen head on
const float SMOOTHEST = 0.005;  // the least width of a highlight

struct Light {
    vec3 diffuse;  // what a matte surface gets
    vec3 sheen;  // what a mirror gets
    vec3 rim;  // the part of that which Fresnel's term adds
};

float fifth(float x) {
    float squared = x * x;
    return squared * squared * x;
}

// GGX with Hammon's (2017) approximation of Smith's visibility, and Schlick's weight for the rim.
vec2 highlight(float lit, float facing, float light_dot_eye, float width) {
    float half_squared = max(0.5 + 0.5 * light_dot_eye, 1e-6), sum = lit + facing, width_squared = width * width;
    float spread = max(half_squared - 0.25 * sum * sum * (1.0 - width_squared), half_squared * width_squared);
    float shading = 2.0 * abs(lit * facing) * (1.0 - width) + (abs(lit) + abs(facing)) * width + 1e-6;
    float peak = width * half_squared;
    return vec2(0.5 * peak * peak / (spread * spread * shading), fifth(1.0 - sqrt(half_squared)));
}

// `face` is the normal before any map has bent it.
Light arriving(vec3 position, vec3 normal, vec3 face, vec3 to_eye, float roughness, float occlusion) {
    float facing = dot(normal, to_eye), width = max(roughness * roughness, SMOOTHEST);
    // A polished surface mirrors a sharper horizon, and more contrast than a matte one gathers.
    float rise = clamp((2.0 * facing * normal.z - to_eye.z) * (5.0 - 4.0 * roughness), -1.0, 1.0);
    vec3 mirrored = (ambient_mean + ambient_excess * rise) * occlusion * (1.0 + (1.0 - roughness) * (rise + 0.2));
    Light light = Light(
        (ambient_mean + ambient_excess * normal.z) * occlusion,
        mirrored,
        mirrored * (fifth(1.0 - abs(facing)) * (1.0 - roughness))
    );
#if LAMPS > 0
    for (int number = 0; number < LAMPS; number++) {
        mat3x4 lamp = lamps[number];
        vec3 to_light = lamp[1].xyz;
        float share = 1.0;
#ifdef LOCAL_LAMPS
        if (lamp[0].w >= 0.0) {
            vec3 offset = lamp[2].xyz - position;
            float squared = dot(offset, offset) + 1e-30, reach = squared * lamp[0].w;
            to_light = offset * inversesqrt(squared);
            float cone = clamp(dot(to_light, lamp[1].xyz) * lamp[1].w + lamp[2].w, 0.0, 1.0);
            share = max(1.0 - reach * reach, 0.0) * cone * cone / squared;
        }
#endif
        float lit = dot(normal, to_light);
        share *= max(lit, 0.0);
#if SHADOWS > 0
        if (share > 0.0) share *= unshadowed(number, position, face);
#endif
        vec2 shine = highlight(lit, facing, dot(to_light, to_eye), width);
        vec3 radiance = lamp[0].rgb * share;
        light.diffuse += radiance;
        light.sheen += radiance * shine.x;
        light.rim += radiance * shine.x * shine.y;
    }
#endif
    return light;
}

// Schlick: what is reflected head on, and the rest of the way to white toward the rim.
vec3 reflected(Light light, vec3 color, float metallic) {
    vec3 head_on = mix(vec3(DIELECTRIC), color, metallic);
    return head_on * (light.sheen - light.rim) + light.rim + color * light.diffuse * (1.0 - metallic);
}
