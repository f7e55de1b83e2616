// Put a vertex where its draw stands, and hand on that draw's material.

uniform sampler2D matrices, materials;
uniform float first_row, winding;
uniform mat4 clip_from_offset;
#ifdef MAPS
uniform mat2x3 uv_transforms[MAPS];
#endif

in vec3 position, normal;
in vec4 tangent, vertex_color;
in vec2 uv0, uv1, uv2, uv3, uv4, uv5, uv6, uv7, uv8, uv9, uv10, uv11;
in int slot;

out Varyings {
#include "varyings"
} vertex;

void main() {
#ifdef BUNDLED
    uint row = uint(first_row) + uint(slot);
#else
    uint row = uint(first_row) + uint(gl_InstanceID);
#endif
    ivec2 at = ivec2(row % uint(TABLE_WIDTH) * 4u, row / uint(TABLE_WIDTH));
    vec4 x = texelFetch(matrices, at, 0), y = texelFetch(matrices, at + ivec2(1, 0), 0);
    vec4 z = texelFetch(matrices, at + ivec2(2, 0), 0);
    vertex.position = vec4(position, 1.0) * mat3x4(x, y, z);
    vertex.color = texelFetch(materials, at, 0);
    vertex.parameters = texelFetch(materials, at + ivec2(1, 0), 0);
    vertex.extras = texelFetch(materials, at + ivec2(2, 0), 0);
#if defined(LAYERED) || defined(EXTENDED)
    vertex.order = texelFetch(materials, at + ivec2(3, 0), 0).x;
#endif
#ifdef SHEER
    vertex.clarity = texelFetch(materials, at + ivec2(3, 0), 0).y;
#endif
    gl_Position = vec4(vertex.position, 1.0) * clip_from_offset;
#ifdef SHADER_DEPTH
    gl_Position.z = 0.0;  // The fragment shader finds nearness, since clip space would round it away.
#endif

#ifndef STROKE
    // Normals turn by the cofactors, which exist even for a flattened mesh.
    mat3 cofactors = mat3(cross(y.xyz, z.xyz), cross(z.xyz, x.xyz), cross(x.xyz, y.xyz));
    float size = dot(abs(cofactors[0]) + abs(cofactors[1]) + abs(cofactors[2]), vec3(1.0));
    vertex.normal = normal * cofactors / size;
#ifdef MIRRORS
    vertex.normal *= winding;
    if (texelFetch(matrices, at + ivec2(3, 0), 0).w != winding) gl_Position = vec4(2.0, 2.0, 2.0, 1.0);
#endif
#endif

#ifdef TANGENTS
    vec3 along = tangent.xyz * mat3(x.xyz, y.xyz, z.xyz);
    vertex.tangent = vec4(along * inversesqrt(max(dot(along, along), 1e-36)), tangent.w);
#ifdef MIRRORS
    vertex.tangent.w *= winding;
#endif
#endif
#ifdef VERTEX_COLORS
    vertex.vertex_color = vertex_color;
#endif
#ifdef MAPS
    vec2 uvs[12] = vec2[](uv0, uv1, uv2, uv3, uv4, uv5, uv6, uv7, uv8, uv9, uv10, uv11);
    for (int map = 0; map < MAPS; map++) vertex.uvs[map] = vec3(uvs[map], 1.0) * uv_transforms[map];
#endif
}
