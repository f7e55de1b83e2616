// Punctual lights, and the ambient light of a sky and a ground. It repeats marey.shading.lights.

#include "brdf"
#if SHADOWS > 0
#include "shadow_maps"
#endif

uniform vec3 ambient_mean, ambient_excess;
#if LIGHTS > 0
// Irradiance and 1 / range^2 (negative if directional); the way toward it and the cone's scale; its place and the offset.
uniform mat3x4 lights[LIGHTS];
#endif

// The unit vector toward a light, and what distance and cone leave of its irradiance.
vec4 incident(mat3x4 light, vec3 position) {
#ifdef LOCAL_LIGHTS
    if (light[0].w >= 0.0) {
        vec3 offset = light[2].xyz - position;
        float squared = dot(offset, offset) + 1e-30, reach = squared * light[0].w;
        vec3 to_light = offset * inversesqrt(squared);
        float cone = clamp(dot(to_light, light[1].xyz) * light[1].w + light[2].w, 0.0, 1.0);
        return vec4(to_light, max(1.0 - reach * reach, 0.0) * cone * cone / squared);
    }
#endif
    return vec4(light[1].xyz, 1.0);
}

vec3 ambient_diffuse(Surface surface) {
    vec3 gathered = ambient_mean + ambient_excess * surface.normal.z;
    return surface.base_color * gathered * ((1.0 - surface.metallic) * surface.occlusion);
}

vec3 ambient_specular(Surface surface, vec3 to_eye) {
    float n_dot_v = dot(surface.normal, to_eye), polish = 1.0 - surface.roughness;
    float mirrored_z = 2.0 * n_dot_v * surface.normal.z - to_eye.z;
    float rise = clamp(mirrored_z * (1.0 + 2.0 * HORIZON_SHARPNESS * polish), -1.0, 1.0);
    vec3 f0 = f0_of(surface), fresnel = mix(f0, f_schlick(f0, abs(n_dot_v)), polish);
    return fresnel * (ambient_mean + ambient_excess * rise) * ((1.0 + polish * (rise + POLISH_GAIN)) * surface.occlusion);
}

// The radiance that a surface reflects toward the eye. `unmapped` is its normal before any normal map.
vec3 reflected(Surface surface, vec3 unmapped, vec3 to_eye, bool glossy) {
    vec3 radiance = ambient_diffuse(surface);
    if (glossy) radiance += ambient_specular(surface, to_eye);
#if LIGHTS > 0
    for (int number = 0; number < LIGHTS; number++) {
        vec4 arriving = incident(lights[number], surface.position);
        float share = max(dot(surface.normal, arriving.xyz), 0.0) * arriving.w;
#if SHADOWS > 0
        if (share > 0.0) share *= visibility(number, surface.position, unmapped);
#endif
        vec3 brdf = diffuse_brdf(surface);
        if (glossy) brdf += specular_brdf(surface, to_eye, arriving.xyz);
        radiance += brdf * lights[number][0].rgb * share;
    }
#endif
    return radiance;
}
