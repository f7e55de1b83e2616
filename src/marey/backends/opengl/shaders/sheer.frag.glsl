// A see-through caster's depth and opacity. Blending keeps the least of the one, and adds up the other.

#include "fragment"

out vec4 texel;

void main() {
    Fragment fragment = locate();
    float opacity = vertex.color.a * fragment.modulation.a * (1.0 - vertex.clarity);
    if (!fragment.counts || opacity <= 0.0) discard;
    texel = vec4(vec3(dot(vec4(fragment.position, 1.0), depth_axis)), opacity);
}
