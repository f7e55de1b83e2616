// Give a triangle's corners their barycentric weights.

layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

#include "pass_through"

out vec2 weights;

void main() {
    for (int corner = 0; corner < 3; corner++) {
        pass_through(corner);
        weights = vec2(corner == 1, corner == 2);
        gl_Position = gl_in[corner].gl_Position;
        EmitVertex();
    }
}
