// Put a vertex where its draw stands, and hand on that draw's look.

uniform sampler2D places, materials;
uniform float first_row, hand;
uniform mat4 clip_from_offset;
#ifdef MAPS
uniform mat2x3 uv_transforms[MAPS];
#endif

in vec3 position, normal;
in vec4 tangent, tint;
in vec2 uv0, uv1, uv2, uv3, uv4;
in int slot;

out Surface {
#include "varyings"
} surface;

void main() {
#ifdef BUNDLED
    uint row = uint(first_row) + uint(slot);
#else
    uint row = uint(first_row) + uint(gl_InstanceID);
#endif
    ivec2 at = ivec2(row % uint(TABLE_WIDTH) * 4u, row / uint(TABLE_WIDTH));
    vec4 x = texelFetch(places, at, 0), y = texelFetch(places, at + ivec2(1, 0), 0);
    vec4 z = texelFetch(places, at + ivec2(2, 0), 0);
    surface.position = vec4(position, 1.0) * mat3x4(x, y, z);
    surface.color = texelFetch(materials, at, 0);
    surface.traits = texelFetch(materials, at + ivec2(1, 0), 0);
    surface.extras = texelFetch(materials, at + ivec2(2, 0), 0);
#ifdef DECAL
    surface.rank = texelFetch(materials, at + ivec2(3, 0), 0).x;
#endif
    gl_Position = vec4(surface.position, 1.0) * clip_from_offset;
#ifndef CLIP_CONTROL
    gl_Position.z = 0.0;  // The fragment shader finds nearness, since the range -1..1 would round it away.
#endif

#ifndef STROKE
    // Normals turn by the cofactors, which exist even for a flattened mesh.
    mat3 cofactors = mat3(cross(y.xyz, z.xyz), cross(z.xyz, x.xyz), cross(x.xyz, y.xyz));
    float size = dot(abs(cofactors[0]) + abs(cofactors[1]) + abs(cofactors[2]), vec3(1.0));
    surface.normal = normal * cofactors / size;
#ifdef MIRRORS
    surface.normal *= hand;
    if (texelFetch(places, at + ivec2(3, 0), 0).w != hand) gl_Position = vec4(2.0, 2.0, 2.0, 1.0);
#endif
#endif

#ifdef TANGENTS
    vec3 along = tangent.xyz * mat3(x.xyz, y.xyz, z.xyz);
    surface.tangent = vec4(along * inversesqrt(max(dot(along, along), 1e-36)), tangent.w);
#ifdef MIRRORS
    surface.tangent.w *= hand;
#endif
#endif
#ifdef TINTED
    surface.tint = tint;
#endif
#ifdef MAPS
    vec2 uvs[5] = vec2[](uv0, uv1, uv2, uv3, uv4);
    for (int map = 0; map < MAPS; map++) surface.uvs[map] = vec3(uvs[map], 1.0) * uv_transforms[map];
#endif
}
