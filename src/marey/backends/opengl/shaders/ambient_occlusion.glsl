// Darkening where things touch, from the last of the depth maps. It repeats marey.shading.ambient_occlusion.

float openness(vec3 position, vec3 normal) {
    Place place = place_in(DEPTH_MAPS - 1, position, normal, 0.0);
    if (!place.held) return 1.0;
    int levels = int(map_kinds[DEPTH_MAPS - 1].x);
    float facing = dot(place.normal, vec3(place.ray, 1.0)), bias = 0.45 * length(place.normal.xy) + 0.05, hidden = 0.0;
    for (int level = levels; level > 0; level -= 2) {
        float size = float(1 << level), splay = place.perspective ? size / place.focal : 0.0;
        Place above = place;
        above.at = clamp(place.at + place.normal.xy * OCCLUSION_LIFT * size, vec2(size), vec2(place.cell.zw) - size - 1.0);
        if (is_plain(above, level)) break;
        for (int tap = 0; tap < 9; tap++) {
            vec2 way;
            vec4 layers = tap_of(above, level, tap, way);
            float rise = dot(place.normal.xy, way + place.normal.xy * OCCLUSION_LIFT);
            vec2 beyond = (layers.xy - place.depth) / (place.texel * size);
            vec2 close = max(1.0 - beyond * beyond / (OCCLUSION_REACH * OCCLUSION_REACH), 0.0);
            hidden += dot(layers.zw * close * close, clamp(rise - bias + (facing + rise * splay) * beyond, 0.0, 1.0));
        }
    }
    return 1.0 / (1.0 + hidden * OCCLUSION_GAIN / float((levels + 1) >> 1));
}
