// How much of a light reaches a point, from its shadow maps.

uniform sampler2D shadow_maps;
uniform float shadow_starts[LIGHTS + 1];  // each light's first map
uniform vec4 shadow_cells[SHADOWS];  // left, top, width, height
uniform mat4 shadow_frames[SHADOWS];  // the light's rigid frame, then its focal length, centre, and 1 for a cone

vec4 weights(vec4 distances) {
    vec4 bell = 1.0 - distances * distances / float(REACH * REACH);
    return bell * bell * bell * (35.0 / 32.0 / float(REACH));
}

// From 0 in full shadow to 1, by a bell-shaped mean of depth comparisons that follow the receiver's own plane.
// -1 outside the map.
float filtered(int map, vec3 position, vec3 face) {
    mat4 frame = shadow_frames[map];
    vec4 cell = shadow_cells[map], lens = frame[3];
    vec3 point = (vec4(position, 1.0) * frame).xyz, normal = face * mat3(frame);
    bool cone = lens.w > 0.0;
    float texel = (cone ? point.z : 1.0) / lens.x;
    vec3 lifted = point + normal * texel * NORMAL_OFFSET;
    vec2 place = lifted.xy / texel + lens.yz;
    vec2 first = floor(place) - float(REACH - 1);
    bool inside = all(greaterThanEqual(first, vec2(0.0))) && all(lessThan(place, cell.zw - float(REACH)));
    if (!(texel > 0.0 && inside)) return -1.0;

    float facing = cone ? dot(normal, point) / point.z : normal.z;
    vec2 slope = clamp(-normal.xy / facing, -STEEPEST, STEEPEST) * texel, from = first - place;
    ivec2 corner = ivec2(cell.xy + first);
    float lit = 0.0;
    for (int side = 0; side < 2 * REACH; side += 4) {
        vec4 across = from.x + side + vec4(0.0, 1.0, 2.0, 3.0);
        vec4 depths = lifted.z - texel * DEPTH_OFFSET + slope.x * across;
        for (int line = 0; line < 2 * REACH; line++) {
            vec4 casters;
            for (int column = 0; column < 4; column++) {
                casters[column] = texelFetch(shadow_maps, corner + ivec2(side + column, line), 0).r;
            }
            float down = from.y + line;
            lit += dot(vec4(greaterThan(casters, depths + slope.y * down)), weights(across)) * weights(vec4(down)).x;
        }
    }
    return lit;
}

float visibility(int light, vec3 position, vec3 face) {
    for (int map = int(shadow_starts[light]); map < int(shadow_starts[light + 1]); map++) {
        float lit = filtered(map, position, face);
        if (lit >= 0.0) return lit;
    }
    return 1.0;
}
