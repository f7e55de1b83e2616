// What the colour and sensor passes share: where a fragment lies, which way it faces, what modulates its colour, and whether it counts.

#include "srgb"

#if defined(STROKE) || defined(RAY_TESTED) || defined(LAYERED) || defined(SHADER_DEPTH)
#define WRITES_DEPTH
#endif

in Varyings {
#include "varyings"
} vertex;

uniform vec4 axis;  // depth in this pass's view
uniform vec4 depth_axis;  // depth in the camera's own, which a lens's facet is turned from
uniform vec2 nearness_terms, limits, viewport;
uniform float opacity, cutoff;
uniform sampler2D color_map, ray_offsets;
uniform mat4 stretch_terms[2];

struct Fragment {
    vec3 position;
    vec3 normal;
    vec4 modulation;  // what vertex colours and the colour map multiply the material's colour by
    vec2 weights;  // of the second and third corners, unless the rasteriser has applied them
    float nearness;
    float tolerance;  // by which it may differ from that of another surface in its plane
    bool counts;
};

vec3 unit(vec3 vector) {
    return vector * inversesqrt(max(dot(vector, vector), 1e-36));
}

float nearness_at(float depth) {
#if defined(DEEP)
    return nearness_terms.y / (depth + nearness_terms.y);
#elif defined(ORTHOGRAPHIC)
    return nearness_terms.x * depth + nearness_terms.y;
#else
    return nearness_terms.x + nearness_terms.y / depth;
#endif
}

vec2 sampled_place() {
#ifdef RAY_TESTED
    return gl_FragCoord.xy + texelFetch(ray_offsets, ivec2(gl_FragCoord.xy), 0).xy;
#else
    return gl_FragCoord.xy;
#endif
}

// Takes a small step in the viewport to the step in the picture. In a lens's facet it is a polynomial of the place.
mat2 stretch() {
#ifdef DISTORTED
    vec2 p = 2.0 * gl_FragCoord.xy / viewport - 1.0;
    return mat2(stretch_terms[0] * vec4(1.0, p, p.x * p.y) + stretch_terms[1] * vec4(p * p, p * p.yx * p));
#else
    return mat2(1.0);
#endif
}

#if defined(STROKE)
#include "stroke_fragment"
#elif defined(RAY_TESTED)
#include "ray_fragment"
#else
#include "triangle_fragment"
#endif

// The normal is that of the side which is seen. The caller discards, once it has no more need of derivatives.
Fragment locate() {
    Fragment fragment = find();
#if defined(FLAT) && defined(RAY_TESTED)
    fragment.normal = cross(unit(ways[0]), unit(ways[1]));
    fragment.normal = unit(faceforward(fragment.normal, fragment.position, fragment.normal));
#elif defined(FLAT)
    fragment.normal = unit(cross(unit(steps()[1]), unit(steps()[0])));
#else
    fragment.normal = unit(gl_FrontFacing ? fragment.normal : -fragment.normal);
#endif

#if defined(WRITES_DEPTH) || defined(DISTORTED)
    float depth = dot(vec4(fragment.position, 1.0), depth_axis);
    fragment.counts = fragment.counts && depth >= limits.x && depth <= limits.y;
#endif
#ifdef LAYERED
    fragment.tolerance += nearness_at(depth) - nearness_at(depth * (1.0 + COPLANAR)) + fragment.nearness * 2.4e-7;
#endif
#ifdef WRITES_DEPTH
    gl_FragDepth = fragment.nearness = clamp(fragment.nearness, 1e-30, 1.0);
#endif

    fragment.modulation = clamp(fragment.modulation, 0.0, 1.0);
#ifdef COLOR_MAP
    fragment.modulation *= sample_map(color_map, COLOR_MAP, fragment);
#endif
#if defined(MASKED)
    fragment.modulation.a = step(cutoff, fragment.modulation.a * opacity);
#elif defined(VARYING_ALPHA)
    fragment.modulation.a *= opacity;
#else
    fragment.modulation.a = 1.0;
#endif
    return fragment;
}
