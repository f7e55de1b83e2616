// How much of a light reaches a point. It repeats marey.shading.shadow_maps.

// A line that takes a caster's distance to 0 where its penumbra suits the level before, and to 1 for this one.
vec2 softness(Place place, float spread, int level) {
    float ratio = place.texel * LEVEL_RADIUS * float(1 << level) / max(spread, 1e-20);
    return place.perspective ? (1.0 + ratio) * vec2((2.0 / ratio + 1.0) / place.depth, -1.0) : vec2(2.0 / ratio, -1.0);
}

// The share of 3x3 texels that blocks the light, and the share that does so from far enough off for this level.
vec2 coarse_shadow(Place place, vec2 slopes, float spread, int level) {
    float size = float(1 << level), bias = (abs(slopes.x) + abs(slopes.y) + 0.25 * place.texel) * size;
    vec2 ramp = softness(place, spread, level), sums = vec2(0.0), way;
    for (int tap = 0; tap < 9; tap++) {
        float weight;
        vec4 layers = tap_of(place, level, tap, way, weight);
        vec2 gaps = place.depth + dot(slopes, way) * size - layers.xy;
        vec2 shares = weight * layers.zw * clamp(gaps / bias - 0.5, 0.0, 1.0);
        sums += vec2(shares.x + shares.y, dot(shares, clamp(gaps * ramp.x + ramp.y, 0.0, 1.0)));
    }
    return sums;
}

// The same of 4x4 texels of level 0, under a bell.
vec2 fine_shadow(Place place, vec2 slopes, float spread, bool sheer) {
    vec2 ramp = softness(place, spread, 1);
    vec3 sums = vec3(0.0);
    for (int tap = 0; tap < 16; tap++) {
        ivec2 texel = ivec2(place.at - 1.5) + ivec2(tap & 3, tap >> 2);
        vec2 way = vec2(texel) + 0.5 - place.at, bell = 4.0 - way * way, caster = depth_at(place.cell.xy + texel, sheer);
        float gap = max(place.depth + dot(slopes, way) - caster.x, 0.0), weight = bell.x * bell.x * bell.y * bell.y;
        float share = caster.y * clamp((gap / place.texel - DEPTH_OFFSET) / DEPTH_RAMP, 0.0, 1.0);
        sums += weight * vec3(share, share * clamp(gap * ramp.x + ramp.y, 0.0, 1.0), 1.0);
    }
    return sums.xy / sums.z;
}

float shadow(Place place, vec4 kind) {
    vec2 slopes = clamp(-place.normal.xy / dot(place.normal, vec3(place.ray, 1.0)), -STEEPEST, STEEPEST) * place.texel;
    float dark = 0.0, left = 1.0;
    for (int level = int(kind.x); level > 0 && !is_plain(place, level); level--) {
        vec2 found = coarse_shadow(place, slopes, kind.y, level);
        dark += left * found.y;
        left *= 1.0 - found.y / max(found.x, 0.004);
    }
    vec2 found = fine_shadow(place, slopes, kind.y, kind.z > 0.0);
    return clamp(max(dark + left * found.x, found.x - found.y), 0.0, 1.0);
}

// From 0 in full shadow to 1: by the first of a light's solid maps that holds the point, and by the first sheer one.
float visibility(int light, vec3 position, vec3 normal) {
    float lit = 1.0, served = -1.0;
    for (int map = 0; map < DEPTH_MAPS; map++) {
        if (int(map_kinds[map].w) != light || map_kinds[map].z == served) continue;
        Place place = place_in(map, position, normal, NORMAL_OFFSET);
        if (place.held) {
            lit *= 1.0 - shadow(place, map_kinds[map]);
            served = map_kinds[map].z;
        }
    }
    return lit;
}
