// What painting and sensing share: where a fragment lies, which way it faces, its tint, and whether it counts.

#include "srgb"

#if defined(STROKE) || defined(NUDGED) || defined(DECAL) || !defined(CLIP_CONTROL)
#define WRITES_DEPTH
#endif

in Surface {
#include "varyings"
} surface;

uniform vec4 axis;  // depth in this pass's view
uniform vec4 depth_axis;  // depth in the camera's own, which a lens's facet is turned from
uniform vec2 nearness_terms, limits, viewport;
uniform float opacity, cutoff;
uniform sampler2D color_map, nudges;
uniform mat4 stretch_terms[2];

struct Spot {
    vec3 position;
    vec3 normal;
    vec4 tint;
    vec2 weights;  // of the second and third corners, unless the rasteriser has applied them
    float nearness;
    bool counts;
};

vec3 unit(vec3 vector) {
    return vector * inversesqrt(max(dot(vector, vector), 1e-36));
}

float nearness_at(float depth) {
#ifdef ORTHOGRAPHIC
    return nearness_terms.x * depth + nearness_terms.y;
#else
    return nearness_terms.x + nearness_terms.y / depth;
#endif
}

vec2 sampled_place() {
#ifdef NUDGED
    return gl_FragCoord.xy + texelFetch(nudges, ivec2(gl_FragCoord.xy), 0).xy;
#else
    return gl_FragCoord.xy;
#endif
}

// Takes a small step in the viewport to the step in the picture. In a lens's facet it is a polynomial of the place.
mat2 stretch() {
#ifdef BENT
    vec2 p = 2.0 * gl_FragCoord.xy / viewport - 1.0;
    return mat2(stretch_terms[0] * vec4(1.0, p, p.x * p.y) + stretch_terms[1] * vec4(p * p, p * p.yx * p));
#else
    return mat2(1.0);
#endif
}

#if defined(STROKE)
#include "on_stroke"
#elif defined(NUDGED)
#include "on_ray"
#else
#include "on_face"
#endif

// The normal is that of the side which is seen. The caller discards, once it has no more need of derivatives.
Spot locate() {
    Spot spot = find();
#if defined(FLAT) && defined(NUDGED)
    spot.normal = cross(unit(ways[0]), unit(ways[1]));
    spot.normal = unit(faceforward(spot.normal, spot.position, spot.normal));
#elif defined(FLAT)
    spot.normal = unit(cross(unit(steps()[1]), unit(steps()[0])));
#else
    spot.normal = unit(gl_FrontFacing ? spot.normal : -spot.normal);
#endif

#if defined(WRITES_DEPTH) || defined(BENT)
    float depth = dot(vec4(spot.position, 1.0), depth_axis);
    spot.counts = spot.counts && depth >= limits.x && depth <= limits.y;
#endif
#ifdef DECAL
    spot.nearness *= 1.0 + 2e-6 * surface.rank;  // What is see-through shows even if it lies exactly on a surface.
#endif
#ifdef WRITES_DEPTH
    gl_FragDepth = spot.nearness = clamp(spot.nearness, 1e-30, 1.0);
#endif

    spot.tint = clamp(spot.tint, 0.0, 1.0);
#ifdef COLOR_MAP
    spot.tint *= look_up(color_map, COLOR_MAP, spot);
#endif
#if defined(MASKED)
    spot.tint.a = step(cutoff, spot.tint.a * opacity);
#elif defined(VARYING_ALPHA)
    spot.tint.a *= opacity;
#else
    spot.tint.a = 1.0;
#endif
    return spot;
}
