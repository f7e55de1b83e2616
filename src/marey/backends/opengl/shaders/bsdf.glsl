// glTF's extensions, layered so that no light is made or lost. It repeats marey.shading.bsdf and marey.shading.preview.

uniform sampler2D albedos;

struct Bsdf {
    vec3 diffuse;
    vec3 specular_albedo;
    vec3 sheen;
    vec3 sheen_albedo;
    float coat_albedo;
    float under;
};

float greatest(vec3 color) {
    return max(max(color.r, color.g), color.b);
}

vec4 reflection_albedos(float n_dot_v, float roughness) {
    vec2 size = vec2(textureSize(albedos, 0)), place = vec2(sqrt(clamp(n_dot_v, 0.0, 1.0)), roughness);
    return textureLod(albedos, (place * (size - 1.0) + 0.5) / size, 0.0);
}

Bsdf bsdf_of(Surface surface, Extensions extensions, vec3 coat_normal, vec3 to_eye) {
    float n_dot_v = dot(surface.normal, to_eye), gloss = (1.0 - surface.metallic) * extensions.specular;
    vec4 table = reflection_albedos(n_dot_v, surface.roughness);
    vec3 f = mix(surface.base_color, vec3(1.0), 1.0 / 21.0), plastic = gloss * (extensions.f0 * table.x + table.y);
    vec3 gain = 1.0 + (1.0 / (table.x + table.y) - 1.0) * f * table.z / (1.0 - f * (1.0 - table.z));
    vec3 specular = plastic + surface.metallic * gain * (surface.base_color * table.x + table.y);
    vec3 diffuse = surface.base_color * max(1.0 - surface.metallic - greatest(plastic), 0.0);
#ifdef EXTENDED
    table = reflection_albedos(dot(coat_normal, to_eye), extensions.clearcoat_roughness);
    float coat_albedo = extensions.clearcoat * (DIELECTRIC_F0 * table.x + table.y);
    float white_sheen = reflection_albedos(n_dot_v, extensions.sheen_roughness).w;
    vec3 sheen = extensions.sheen * (1.0 - coat_albedo) / max(white_sheen, 1.0);
    float under = max(1.0 - coat_albedo - greatest(sheen) * white_sheen, 0.0);
    return Bsdf(diffuse * under, specular * under, sheen, sheen * white_sheen, coat_albedo, under);
#else
    return Bsdf(diffuse, specular, vec3(0.0), vec3(0.0), 0.0, 1.0);
#endif
}

#ifdef EXTENDED
float v_smith_ggx_exact(float n_dot_l, float n_dot_v, float alpha) {
    vec2 cosines = vec2(n_dot_l, n_dot_v);
    return 0.5 / (dot(cosines.yx, sqrt(cosines * cosines * (1.0 - alpha * alpha) + alpha * alpha)) + 1e-12);
}

float d_charlie(float n_dot_h, float alpha) {
    return (2.0 + 1.0 / alpha) * pow(max(1.0 - n_dot_h * n_dot_h, 1e-9), 0.5 / alpha) * (0.5 / PI);
}

float v_neubelt(float n_dot_l, float n_dot_v) {
    return 0.25 / (n_dot_l + n_dot_v - n_dot_l * n_dot_v + 1e-6);
}

// The clearcoat and the sheen, times their cosines.
vec3 evaluate_layers(Bsdf bsdf, Extensions extensions, vec3 normal, vec3 coat_normal, vec3 to_eye, vec3 to_light) {
    vec3 halfway = normalize(to_eye + to_light + 1e-10);
    vec2 alpha = vec2(extensions.clearcoat_roughness, extensions.sheen_roughness);
    alpha = max(alpha * alpha, vec2(LEAST_ALPHA, LEAST_SHEEN_ALPHA));
    mat2x3 normals = mat2x3(coat_normal, normal);
    vec2 n_dot_l = max(to_light * normals, 0.0), n_dot_v = max(to_eye * normals, 1e-4), n_dot_h = halfway * normals;
    vec2 d = d_ggx(n_dot_h.x, alpha.x);
    float dv = d.x / d.y * v_smith_ggx_exact(n_dot_l.x, n_dot_v.x, alpha.x);
    vec3 coat = extensions.clearcoat * dv * f_schlick(vec3(DIELECTRIC_F0), dot(to_eye, halfway));
    return coat * n_dot_l.x + bsdf.sheen * d_charlie(n_dot_h.y, alpha.y) * v_neubelt(n_dot_l.y, n_dot_v.y) * n_dot_l.y;
}

// Make glass into see-through plastic, and return the share of light that passes it straight.
float remove_glass(inout Surface surface, Extensions extensions) {
    vec3 tint = surface.base_color * exp(-extensions.absorption * extensions.thickness);
    float clear = 0.5 * (dot(tint, vec3(1.0 / 3.0)) - greatest(-tint)) * (1.0 - FROST * surface.roughness);
    float share = extensions.transmission * (1.0 - surface.metallic);
    surface.base_color = mix(surface.base_color, max(tint - clear, 0.0), share);
    return share * clear;
}

vec4 seen_through(Bsdf bsdf, Extensions extensions, float clear, vec3 radiance) {
    float passed = clamp(bsdf.under - bsdf.specular_albedo.g, 0.0, 1.0);
    float alpha = max(1.0 - clear * passed * (extensions.thickness > 0.0 ? passed : 1.0), min(greatest(radiance), 1.0));
    return vec4(radiance / max(alpha, 1e-6), alpha);
}

// Leave `body` and `gloss` as plain surfaces, and return the gain on the specular light of `gloss`.
float split(inout Surface body, inout Surface gloss, Extensions extensions, Bsdf bsdf) {
    float plastic = (1.0 - body.metallic) * extensions.specular, f90 = plastic + body.metallic;
    gloss.base_color = (extensions.f0 * plastic + body.base_color * body.metallic) / max(f90, 1e-9);
    gloss.metallic = 1.0;
    body.base_color *= bsdf.under;
    return f90 * bsdf.under;
}
#endif
