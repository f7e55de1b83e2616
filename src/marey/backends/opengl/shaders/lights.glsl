// Punctual lights, and the ambient light of a sky and a ground. It repeats marey.shading.lights.

#include "brdf"
#if defined(EXTENDED) || defined(ENVIRONMENT)
#define RICH
#include "bsdf"
#endif
#ifdef ENVIRONMENT
#include "environment"
#endif
#ifdef DEPTH_MAPS
#include "depth_maps"
#include "shadow_maps"
#include "ambient_occlusion"
#endif

bool in_the_open = false;  // Set it, and nothing casts a shadow.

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

// The radiance that leaves a surface toward the eye, and its alpha. `unmapped` is its normal before any normal map.
vec4 reflected(Surface surface, Extensions extensions, vec3 unmapped, vec3 to_eye, bool glossy, vec3 emission) {
    vec3 radiance = emission;
    float gain = 1.0, hidden = 0.0;
#ifdef OCCLUDED
    if (!in_the_open) surface.occlusion = min(surface.occlusion, openness(surface.position, unmapped));
#endif
#ifdef EXTENDED
    float clear = remove_glass(surface, extensions);
#endif
#ifdef RICH
    Bsdf bsdf = bsdf_of(surface, extensions, unmapped, to_eye);
#endif
    Surface body = surface, gloss = surface;
#ifdef EXTENDED
    gain = split(body, gloss, extensions, bsdf);
    Surface cloth = Surface(surface.position, surface.normal, bsdf.sheen_albedo, 0.0, 0.0, surface.occlusion);
    Surface coat = Surface(surface.position, unmapped, vec3(0.0), 0.0, extensions.clearcoat_roughness, surface.occlusion);
    radiance += ambient_diffuse(cloth) + extensions.clearcoat * ambient_specular(coat, to_eye);
#endif

    radiance += ambient_diffuse(body);
    if (glossy) radiance += gain * ambient_specular(gloss, to_eye);
#if LIGHTS > 0
    for (int number = 0; number < LIGHTS; number++) {
        vec4 arriving = incident(lights[number], surface.position);
        float n_dot_l = max(dot(surface.normal, arriving.xyz), 0.0), seen = 1.0;
#ifdef DEPTH_MAPS
        if (n_dot_l * arriving.w > 0.0 && !in_the_open) seen = visibility(number, surface.position, unmapped);
#endif
#ifdef KEYED
        if (number == LIGHTS - 1) {
            hidden = (1.0 - seen) * min(KEY_FADE * n_dot_l, 1.0);
            break;
        }
#endif
        vec3 brdf = diffuse_brdf(body), irradiance = lights[number][0].rgb * (arriving.w * seen);
        if (glossy) brdf += gain * specular_brdf(gloss, to_eye, arriving.xyz);
        radiance += brdf * irradiance * n_dot_l;
#ifdef EXTENDED
        radiance += evaluate_layers(bsdf, extensions, surface.normal, unmapped, to_eye, arriving.xyz) * irradiance;
#endif
    }
#endif

#ifdef ENVIRONMENT
    vec3 around = (bsdf.diffuse + bsdf.sheen_albedo) * level_light(LAST_LEVEL, square_from(surface.normal), hidden);
    if (glossy) around += bsdf.specular_albedo * mirrored_light(surface.normal, to_eye, surface.roughness, hidden);
#ifdef EXTENDED
    around += bsdf.coat_albedo * mirrored_light(unmapped, to_eye, extensions.clearcoat_roughness, hidden);
#endif
    radiance += around * surface.occlusion;
#endif
#ifdef EXTENDED
    return seen_through(bsdf, extensions, clear, radiance);
#else
    return vec4(radiance, 1.0);
#endif
}
