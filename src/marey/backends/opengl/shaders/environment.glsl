// Distant surroundings, in octahedral maps. It repeats marey.shading.environment and marey.shading.prefiltered.

uniform sampler2D prefiltered, backdrop;
uniform mat3 map_from_world;
uniform vec3 environment_radiance, key_color;
uniform vec4 levels[LAST_LEVEL + 1];

vec2 square_from(vec3 direction) {
    vec3 p = direction * map_from_world;
    p /= abs(p.x) + abs(p.y) + abs(p.z);
    return 0.5 + 0.5 * (p.z < 0.0 ? (1.0 - abs(p.yx)) * (2.0 * step(0.0, p.xy) - 1.0) : p.xy);
}

vec4 bilinear(sampler2D maps, float row, float side, vec2 place) {
    return textureLod(maps, (place * side + vec2(1.0, 1.0 + row)) / vec2(textureSize(maps, 0)), 0.0);
}

vec3 radiance_from(vec3 direction) {
    return bilinear(backdrop, 0.0, float(textureSize(backdrop, 0).x - 2), square_from(direction)).rgb * environment_radiance;
}

vec3 level_light(int level, vec2 place, float hidden) {
    vec4 texel = bilinear(prefiltered, levels[level].x, levels[level].y, place);
    return max(texel.rgb - key_color * (hidden * texel.a), 0.0) * environment_radiance;
}

vec3 mirrored_light(vec3 normal, vec3 to_eye, float roughness, float hidden) {
    float alpha = max(roughness * roughness, LEAST_ALPHA), level = sqrt(alpha) * float(LAST_LEVEL);
    vec2 place = square_from(mix(normal, reflect(-to_eye, normal), (1.0 - alpha) * (sqrt(1.0 - alpha) + alpha)));
    level = clamp(level * level * 1.25 - 0.25, 0.0, level);
    int finer = min(int(level), LAST_LEVEL - 1);
    return mix(level_light(finer, place, hidden), level_light(finer + 1, place, hidden), level - float(finer));
}
