// Draw a rectangle around a segment, or a square around a point. The fragment shader rounds its ends.

layout(lines) in;
layout(triangle_strip, max_vertices = 4) out;

#include "pass_through"

uniform vec2 viewport;
uniform float widest_pixel;

flat out vec4 segment;  // its start in the window, and the way to its end
flat out vec4 span;  // how far along the whole segment those two lie, and their w
flat out vec3 way;
#ifdef VERTEX_COLORS
flat out vec4 vertex_color_change;
#endif

// Narrow a part of 0..1 to where a linear function is not negative (Liang and Barsky).
vec2 cut(vec2 part, float at_start, float at_end) {
    if (at_start < 0.0 && at_end < 0.0) return vec2(2.0, -1.0);
    float crossing = at_start / (at_start - at_end);
    return vec2(at_start < 0.0 ? max(crossing, part.x) : part.x, at_end < 0.0 ? min(crossing, part.y) : part.y);
}

void main() {
    float reach = 0.5 * vertices[0].parameters.z * widest_pixel + 0.75;  // with room for a ray's offset
    vec4 a = gl_in[0].gl_Position, b = gl_in[1].gl_Position;

    // Keep the part that is in the window, which also removes all that is behind the eye.
    vec2 part = vec2(0.0, 1.0), edge = 1.0 + 2.0 * reach / viewport;
    for (int axis = 0; axis < 2; axis++) {
        part = cut(part, a.w * edge[axis] + a[axis], b.w * edge[axis] + b[axis]);
        part = cut(part, a.w * edge[axis] - a[axis], b.w * edge[axis] - b[axis]);
    }
    vec4 first = a + (b - a) * part.x, last = a + (b - a) * part.y;
    if (part.x > part.y || first.w <= 0.0 || last.w <= 0.0) return;

    vec2 start = (first.xy / first.w + 1.0) * 0.5 * viewport, end = (last.xy / last.w + 1.0) * 0.5 * viewport;
    vec2 along = reach * (distance(start, end) > 1e-3 ? normalize(end - start) : vec2(1.0, 0.0));
    for (int corner = 0; corner < 4; corner++) {
        pass_through(0);
        segment = vec4(start, end - start);
        span = vec4(part, first.w, last.w);
        way = vertices[1].position - vertices[0].position;
#ifdef VERTEX_COLORS
        vertex_color_change = vertices[1].vertex_color - vertices[0].vertex_color;
#endif
        vec2 place = (corner < 2 ? start - along : end + along) + vec2(-along.y, along.x) * (corner % 2 * 2 - 1);
        gl_Position = vec4(2.0 * place / viewport - 1.0, 0.5, 1.0);
        EmitVertex();
    }
}
