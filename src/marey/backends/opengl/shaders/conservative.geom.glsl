// Draw a rectangle around a triangle, so that the fragment shader can test a ray that misses its texel's centre.

layout(triangles) in;
layout(triangle_strip, max_vertices = 4) out;

#include "pass_through"

uniform vec2 viewport;

flat out mat3 edges;  // each opposite its corner, and positive inside at (x, y, 1) in device coordinates
flat out mat2x3 ways, normal_changes;  // from the first corner to the other two
#ifdef TANGENTS
flat out mat2x4 tangent_changes;
#endif
#ifdef VERTEX_COLORS
flat out mat2x4 vertex_color_changes;
#endif
#ifdef MAPS
flat out vec4 uv_changes[MAPS];
#endif

#define CHANGES(member) vertices[1].member - vertices[0].member, vertices[2].member - vertices[0].member

// Both triangles at an edge work from the same end, so each gets the other's negative and no ray slips between.
vec3 edge(vec3 p, vec3 q) {
    bool swap = p.x != q.x ? p.x > q.x : p.y != q.y ? p.y > q.y : p.z > q.z;
    vec3 start = swap ? q : p, end = swap ? p : q;
    return cross(start, end - start) * (swap ? -1.0 : 1.0);
}

void main() {
    vec3 a = gl_in[0].gl_Position.xyw, b = gl_in[1].gl_Position.xyw, c = gl_in[2].gl_Position.xyw;
    float side = sign(dot(cross(b - a, c - a), a));
    if (side == 0.0 || max(max(a.z, b.z), c.z) <= 0.0) return;

    vec2 low = vec2(-1.0), high = vec2(1.0);  // A triangle that reaches behind the eye can be anywhere.
    if (min(min(a.z, b.z), c.z) > 0.0) {
        vec2 p = a.xy / a.z, q = b.xy / b.z, r = c.xy / c.z, margin = 1.25 / viewport;
        low = max(low, min(min(p, q), r) - margin);
        high = min(high, max(max(p, q), r) + margin);
    }
    if (any(greaterThan(low, high))) return;

    for (int corner = 0; corner < 4; corner++) {
        pass_through(0);
        edges = mat3(edge(b, c), edge(c, a), edge(a, b)) * side;
        ways = mat2x3(CHANGES(position));
        normal_changes = mat2x3(CHANGES(normal));
#ifdef TANGENTS
        tangent_changes = mat2x4(CHANGES(tangent));
#endif
#ifdef VERTEX_COLORS
        vertex_color_changes = mat2x4(CHANGES(vertex_color));
#endif
#ifdef MAPS
        for (int map = 0; map < MAPS; map++) uv_changes[map] = vec4(CHANGES(uvs[map]));
#endif
        vec2 place = vec2(corner % 2, corner / 2);
        gl_Position = vec4(mix(low, high, side > 0.0 ? place : place.yx), 0.5, 1.0);  // It winds as the triangle does.
        EmitVertex();
    }
}
