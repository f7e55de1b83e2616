// glTF's metallic-roughness BRDF. It repeats marey.shading.brdf term for term, and that cites the papers.

const float PI = 3.14159265;

struct Surface {
    vec3 position;
    vec3 normal;
    vec3 base_color;
    float metallic;
    float roughness;
    float occlusion;
};

struct Extensions {
    vec3 f0;
    float specular;
    vec3 sheen;
    float sheen_roughness, clearcoat, clearcoat_roughness, transmission;
    vec3 absorption;
    float thickness;
};

Extensions plain_extensions(float specular) {
    return Extensions(vec3(DIELECTRIC_F0), specular, vec3(0.0), 0.0, 0.0, 0.0, 0.0, vec3(0.0), 0.0);
}

float alpha_of(Surface surface) {
    return max(surface.roughness * surface.roughness, LEAST_ALPHA);
}

vec3 f0_of(Surface surface) {
    return mix(vec3(DIELECTRIC_F0), surface.base_color, surface.metallic);
}

// D and V are fractions, a numerator and a denominator, so that their product takes one division.
vec2 d_ggx(float n_dot_h, float alpha) {
    float alpha2 = alpha * alpha, denominator = min(n_dot_h * n_dot_h, 1.0) * (alpha2 - 1.0) + 1.0;
    return vec2(alpha2 * (1.0 / PI), denominator * denominator);
}

vec2 v_smith_ggx(float n_dot_l, float n_dot_v, float alpha) {
    return vec2(0.5, 2.0 * n_dot_l * n_dot_v * (1.0 - alpha) + (n_dot_l + n_dot_v) * alpha + 1e-6);
}

vec3 f_schlick(vec3 f0, float v_dot_h) {
    float x = 1.0 - v_dot_h, weight = (x * x) * (x * x) * x;
    return weight + f0 * (1.0 - weight);
}

vec3 diffuse_brdf(Surface surface) {
    return surface.base_color * ((1.0 - surface.metallic) * (1.0 / PI));
}

vec3 specular_brdf(Surface surface, vec3 to_eye, vec3 to_light) {
    float n_dot_l = dot(surface.normal, to_light), n_dot_v = dot(surface.normal, to_eye), alpha = alpha_of(surface);
    float squared_length = max(2.0 + 2.0 * dot(to_light, to_eye), 4e-6), per_length = inversesqrt(squared_length);
    float n_dot_h = (n_dot_l + n_dot_v) * per_length, v_dot_h = 0.5 * squared_length * per_length;
    vec2 dv = d_ggx(n_dot_h, alpha) * v_smith_ggx(abs(n_dot_l), abs(n_dot_v), alpha);
    return f_schlick(f0_of(surface), v_dot_h) * (dv.x / dv.y);
}
