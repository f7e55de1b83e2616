// Depth as a light or the eye sees it, with a pyramid of coarser levels. It repeats marey.shading.depth_maps.

uniform sampler2D map_depths, odd_levels, even_levels;  // No pass may read the image that it draws into.

// The depth and the opacity of a texel of level 0.
vec2 depth_at(ivec2 at, bool sheer) {
    vec4 texel = texelFetch(map_depths, at, 0);
    return vec2(texel.r, sheer ? texel.a : float(texel.r < NOTHING_THERE));
}

// Where a level starts. `cell` is the left, top, width and height of level 0.
ivec2 level_corner(ivec4 cell, int level) {
    return ivec2(cell.x + cell.z - (cell.z >> (level - 1)), cell.y / 2);
}

// The mean depths of a texel's nearer and farther layers, and their shares. The first is negated if it is plain.
vec4 layers_at(ivec2 at, int level) {
    return (level & 1) == 1 ? texelFetch(odd_levels, at, 0) : texelFetch(even_levels, at, 0);
}

#ifdef DEPTH_MAPS
uniform vec4 map_cells[DEPTH_MAPS];
uniform vec4 map_kinds[DEPTH_MAPS];  // levels, spread, 1 if it is sheer, and the number of its light
uniform mat4 map_frames[DEPTH_MAPS];  // the rigid frame of its view, then its focal length, centre, and 1 for perspective

struct Place {
    ivec4 cell;
    vec2 at, ray;
    float depth, texel, focal;
    vec3 normal;
    bool perspective, held;
};

Place place_in(int map, vec3 position, vec3 normal, float lift) {
    mat4 frame = map_frames[map];
    vec3 point = (vec4(position, 1.0) * frame).xyz;
    Place place;
    place.cell = ivec4(map_cells[map]);
    place.normal = normal * mat3(frame);
    place.focal = frame[3].x;
    place.perspective = frame[3].w > 0.0;
    place.ray = place.perspective ? point.xy / point.z : vec2(0.0);
    place.texel = (place.perspective ? point.z : 1.0) / place.focal;
    place.at = point.xy / place.texel + (place.normal.xy - place.ray * place.normal.z) * lift + frame[3].yz;
    place.depth = point.z + place.normal.z * lift * place.texel;
    vec2 inset = vec2(exp2(map_kinds[map].x) + 2.0);
    place.held = place.texel > 0.0 && all(greaterThanEqual(place.at, inset)) && all(lessThan(place.at, map_cells[map].zw - inset));
    return place;
}

bool is_plain(Place place, int level) {
    return layers_at(level_corner(place.cell, level + 1) + (ivec2(place.at) >> (level + 1)), level + 1).x < 0.0;
}

// One of the 3x3 texels of a level around a place, the way to it, and its weight by a quadratic B-spline.
vec4 tap_of(Place place, int level, int tap, out vec2 way, out float weight) {
    ivec2 texel = (ivec2(place.at) >> level) + ivec2(tap % 3, tap / 3) - 1;
    way = vec2(texel) + 0.5 - place.at / float(1 << level);
    vec2 rim = 1.5 - abs(way), weights = mix(0.5 * rim * rim, 0.75 - way * way, step(1.0, rim));
    weight = weights.x * weights.y;
    return abs(layers_at(level_corner(place.cell, level) + texel, level));
}
#endif
