// The outputs that describe what lies at each pixel's centre. Each one's macro is its place among the attachments.

#include "fragment"

uniform float solid_alpha;
uniform sampler2D nudges;

#ifdef DEPTH
layout(location = DEPTH) out float depth;
#endif
#ifdef IDS
layout(location = IDS) out int id;
#endif
#ifdef FACES
layout(location = FACES) out int face;
#endif
#ifdef NORMALS
layout(location = NORMALS) out vec4 normal;
#endif
#ifdef BARYCENTRICS
layout(location = BARYCENTRICS) out vec4 barycentrics;
#ifndef STROKE
in vec2 weights;
#endif
#endif

// A varying at a small step from the texel's centre. Over w it is linear, so this is exact.
vec3 nudged(vec3 value, vec2 nudge) {
#if defined(BENT) && !defined(STROKE)
    vec4 linear = vec4(value, 1.0) * gl_FragCoord.w;
    vec4 moved = linear + dFdx(linear) * nudge.x + dFdy(linear) * nudge.y;
    // A face that is nearly edge on would be followed far past its own edge.
    if (abs(moved.w - linear.w) < 0.05 * linear.w) return moved.xyz / moved.w;
#endif
    return value;
}

void main() {
#ifdef BENT
    vec2 nudge = texelFetch(nudges, ivec2(gl_FragCoord.xy), 0).xy;
#else
    vec2 nudge = vec2(0.0);
#endif
    Spot spot = locate(nudge);
#ifdef DEPTH
    depth = dot(vec4(nudged(spot.position, nudge), 1.0), depth_axis);
#endif
#ifdef IDS
    id = int(surface.traits.w);
#endif
#ifdef FACES
    face = gl_PrimitiveID - int(surface.extras.w);
#endif
#if defined(NORMALS) && defined(STROKE)
    normal = vec4(0.0);
#elif defined(NORMALS)
    normal = vec4(facing(nudged(surface.normal, nudge)), 0.0);
#endif
#if defined(BARYCENTRICS) && defined(STROKE)
    barycentrics = vec4(1.0 - spot.along, spot.along, 0.0, 0.0);
#elif defined(BARYCENTRICS)
    vec2 inside = clamp(nudged(vec3(weights, 0.0), nudge).xy, 0.0, 1.0);
    barycentrics = vec4(max(1.0 - inside.x - inside.y, 0.0), inside, 0.0) / max(inside.x + inside.y, 1.0);
#endif
#ifdef PATCHY
    if (spot.tint.a < solid_alpha) discard;
#endif
    if (!spot.counts) discard;
}
