// How much of a lamp reaches a point, from its shadow map.

uniform sampler2D shadow_maps;
uniform vec4 shadow_cells[SHADOWS];  // left, top, width, height
uniform mat4 shadow_frames[SHADOWS];  // the light's rigid frame, then its focal length, centre, and 1 for a cone

vec4 spline(float t) {
    float s = 1.0 - t, first = s * s * s / 6.0, last = t * t * t / 6.0, second = 2.0 / 3.0 - t * t + 3.0 * last;
    return vec4(first, second, 1.0 - first - second - last, last);
}

// From 0 in full shadow to 1, by a cubic B-spline over 4x4 depth comparisons that follow the receiver's own plane.
float unshadowed(int lamp, vec3 position, vec3 face) {
    mat4 frame = shadow_frames[lamp];
    vec4 cell = shadow_cells[lamp], lens = frame[3];
    vec3 point = (vec4(position, 1.0) * frame).xyz, normal = face * mat3(frame);
    bool cone = lens.w > 0.0;
    float texel = (cone ? point.z : 1.0) / lens.x;
    vec3 lifted = point + normal * texel * NORMAL_OFFSET;
    vec2 place = lifted.xy / texel + lens.yz;
    if (!(texel > 0.0 && all(greaterThanEqual(place, vec2(1.0))) && all(lessThan(place, cell.zw - 2.0)))) return 1.0;

    float facing = cone ? dot(normal, point) / point.z : normal.z;
    vec2 slope = clamp(-normal.xy / facing, -STEEPEST, STEEPEST) * texel, within = fract(place);
    ivec2 corner = ivec2(cell.xy) + ivec2(place) - 1;
    vec4 depths = lifted.z - texel * DEPTH_OFFSET - dot(slope, within + 1.0) + slope.x * vec4(0.0, 1.0, 2.0, 3.0);
    vec4 across = spline(within.x), down = spline(within.y);
    float lit = 0.0;
    for (int line = 0; line < 4; line++) {
        vec4 casters;
        for (int column = 0; column < 4; column++) {
            casters[column] = texelFetch(shadow_maps, corner + ivec2(column, line), 0).r;
        }
        lit += dot(vec4(greaterThan(casters, depths + slope.y * line)), across) * down[line];
    }
    return lit;
}
