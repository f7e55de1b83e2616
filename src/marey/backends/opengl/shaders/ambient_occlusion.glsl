// Darkening where things touch, from the last of the depth maps. It repeats marey.shading.ambient_occlusion.

float openness(vec3 position, vec3 normal) {
    Place place = place_in(DEPTH_MAPS - 1, position, normal, 0.0);
    if (!place.held) return 1.0;
    int levels = int(map_kinds[DEPTH_MAPS - 1].x);
    float facing = dot(place.normal, vec3(place.ray, 1.0)), sine = length(place.normal.xy), hidden = 0.0;
    for (int level = levels; level > 0; level -= 2) {
        float size = float(1 << level), splay = place.perspective ? size / place.focal : 0.0;
        Place above = place;
        above.at = clamp(place.at + place.normal.xy * OCCLUSION_LIFT * size, vec2(size), vec2(place.cell.zw) - size - 1.0);
        if (is_plain(above, level)) break;
        for (int tap = 0; tap < 9; tap++) {
            vec2 way;
            float weight;
            vec4 layers = tap_of(above, level, tap, way, weight);
            float rise = dot(place.normal.xy, way + place.normal.xy * OCCLUSION_LIFT);
            vec2 beyond = (layers.xy - place.depth) / (place.texel * size);
            vec2 close = max(1.0 - beyond * beyond / (OCCLUSION_REACH * OCCLUSION_REACH), 0.0);
            vec2 height = rise + (facing + rise * splay) * beyond - sine * max(1.15 - 1.3 * layers.zw, 0.5);
            hidden += weight * dot(layers.zw * close * close, clamp(height, 0.0, 1.0));
        }
    }
    return 1.0 / (1.0 + max(hidden - 0.01, 0.0) * OCCLUSION_GAIN / float((levels + 1) >> 1));
}
