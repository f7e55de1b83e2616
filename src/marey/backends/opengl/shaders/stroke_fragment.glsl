// A fragment of a segment or a point, which owns all that is within half its width. stroke.geom comes before this.

uniform float stroke_lift;

flat in vec4 segment, span;
flat in vec3 way;
#ifdef VERTEX_COLORS
flat in vec4 vertex_color_change;
#endif

Fragment find() {
    mat2 pixels = stretch();
    float radius = 0.5 * vertex.parameters.z;
    vec2 from_start = pixels * (sampled_place() - segment.xy), to_end = pixels * segment.zw;
    float share = clamp(dot(from_start, to_end) / (dot(to_end, to_end) + 1e-12), 0.0, 1.0);
    // Of two samples that are both exactly a radius away, the 1e-3 keeps the top or left one.
    bool inside = length(from_start - share * to_end + 1e-3) <= radius;
    float along = mix(span.x, span.y, share * span.z / mix(span.w, span.z, share));
    vec3 position = vertex.position + along * way;
    vec4 vertex_color = vec4(1.0);
#ifdef VERTEX_COLORS
    vertex_color = vertex.vertex_color + along * vertex_color_change;
#endif

    // It is lifted at most halfway to the near plane, so that it is not cut off.
    float depth = dot(vec4(position, 1.0), axis);
    float lift = stroke_lift * max(radius, 0.75) * inversesqrt(abs(determinant(pixels)));
#ifndef ORTHOGRAPHIC
    lift *= depth;
#endif
    float nearness = nearness_at(depth - min(lift, 0.5 * max(depth - limits.x, 0.0)));
    return Fragment(position, vec3(0.0), vertex_color, vec2(along, 0.0), nearness, 0.0, inside);
}
