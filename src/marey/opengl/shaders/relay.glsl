// For geometry shaders: hand on what sensors and strokes use of a vertex.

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
#ifndef STROKE
    surface.normal = vertices[corner].normal;
#endif
#ifdef TINTED
    surface.tint = vertices[corner].tint;
#endif
#ifdef COLOR_MAP
    surface.color_uv = vertices[corner].color_uv;
#endif
}
