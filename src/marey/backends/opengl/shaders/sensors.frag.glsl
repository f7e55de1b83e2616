// The outputs that describe what lies at each pixel's centre. Each one's macro is its place among the attachments.

#include "fragment"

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
#if !defined(STROKE) && !defined(RAY_TESTED)
#define WEIGHED
in vec2 weights;
#endif
#endif

void main() {
    Fragment fragment = locate();
#ifdef WEIGHED
    fragment.weights = clamp(weights, 0.0, 1.0);
#endif
#ifdef DEPTH
    depth = dot(vec4(fragment.position, 1.0), depth_axis);
#endif
#ifdef IDS
    id = int(vertex.parameters.w);
#endif
#ifdef FACES
    face = gl_PrimitiveID - int(vertex.extras.w);
#endif
#ifdef NORMALS
    normal = vec4(fragment.normal, 0.0);
#endif
#ifdef BARYCENTRICS
    float others = fragment.weights.x + fragment.weights.y;
    barycentrics = vec4(max(1.0 - others, 0.0), fragment.weights, 0.0) / max(others, 1.0);
#endif
#ifdef VARYING_ALPHA
    gl_FragDepth = min(fragment.nearness + fragment.tolerance, 1.0);  // It shows on the surface that it lies in.
    if (fragment.modulation.a < solid_alpha) discard;
#endif
    if (!fragment.counts) discard;
}
