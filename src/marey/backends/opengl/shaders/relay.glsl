// For geometry shaders: hand on one of the vertices.

in Surface {
#include "varyings"
} vertices[];

out Surface {
#include "varyings"
} surface;

void relay(int corner) {
    gl_PrimitiveID = gl_PrimitiveIDIn;
    surface.position = vertices[corner].position;
    surface.color = vertices[corner].color;
    surface.traits = vertices[corner].traits;
    surface.extras = vertices[corner].extras;
#ifdef DECAL
    surface.rank = vertices[corner].rank;
#endif
#ifndef STROKE
    surface.normal = vertices[corner].normal;
#endif
#ifdef TANGENTS
    surface.tangent = vertices[corner].tangent;
#endif
#ifdef TINTED
    surface.tint = vertices[corner].tint;
#endif
#ifdef MAPS
    for (int map = 0; map < MAPS; map++) surface.uvs[map] = vertices[corner].uvs[map];
#endif
}
