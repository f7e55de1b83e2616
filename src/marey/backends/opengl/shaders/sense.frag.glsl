// The outputs that describe what lies at each pixel's centre. Each one's macro is its place among the attachments.

#include "spot"

uniform float solid_alpha;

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
#if !defined(STROKE) && !defined(NUDGED)
#define WEIGHED
in vec2 weights;
#endif
#endif

void main() {
    Spot spot = locate();
#ifdef WEIGHED
    spot.weights = clamp(weights, 0.0, 1.0);
#endif
#ifdef DEPTH
    depth = dot(vec4(spot.position, 1.0), depth_axis);
#endif
#ifdef IDS
    id = int(surface.traits.w);
#endif
#ifdef FACES
    face = gl_PrimitiveID - int(surface.extras.w);
#endif
#ifdef NORMALS
    normal = vec4(spot.normal, 0.0);
#endif
#ifdef BARYCENTRICS
    float others = spot.weights.x + spot.weights.y;
    barycentrics = vec4(max(1.0 - others, 0.0), spot.weights, 0.0) / max(others, 1.0);
#endif
#ifdef VARYING_ALPHA
    if (spot.tint.a < solid_alpha) discard;
#endif
    if (!spot.counts) discard;
}
