// For geometry shaders: winding on one of the vertices.

in Varyings {
#include "varyings"
} vertices[];

out Varyings {
#include "varyings"
} vertex;

void pass_through(int corner) {
    gl_PrimitiveID = gl_PrimitiveIDIn;
    vertex.position = vertices[corner].position;
    vertex.color = vertices[corner].color;
    vertex.parameters = vertices[corner].parameters;
    vertex.extras = vertices[corner].extras;
#if defined(LAYERED) || defined(EXTENDED)
    vertex.order = vertices[corner].order;
#endif
#ifndef STROKE
    vertex.normal = vertices[corner].normal;
#endif
#ifdef TANGENTS
    vertex.tangent = vertices[corner].tangent;
#endif
#ifdef VERTEX_COLORS
    vertex.vertex_color = vertices[corner].vertex_color;
#endif
#ifdef MAPS
    for (int map = 0; map < MAPS; map++) vertex.uvs[map] = vertices[corner].uvs[map];
#endif
}
