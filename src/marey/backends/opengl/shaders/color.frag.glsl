// A fragment's colour: as premultiplied linear light, or in sRGB if it goes straight into the picture.

#include "fragment"
#include "tone_mapping"

out vec4 pixel;

#ifdef LIT
#include "lights"

uniform sampler2D metallic_roughness_map, normal_map, emissive_map, occlusion_map;
uniform float normal_scale, occlusion_strength;

#ifdef NORMAL_MAP
// The normal that its map gives, in the mesh's own tangent frame, or else a cotangent frame (Schueler 2013).
vec3 mapped_normal(Fragment fragment) {
    vec3 bump = (2.0 * sample_map(normal_map, NORMAL_MAP, fragment).xyz - 1.0) * vec3(normal_scale, normal_scale, 1.0);
    mat2x3 across = steps();
    mat2x3 beside = mat2x3(cross(across[1], fragment.normal), cross(fragment.normal, across[0]));
    float side = (dot(across[0], beside[0]) < 0.0 ? -1e3 : 1e3) / length(across[0]);
    if (!gl_FrontFacing) side = -side;  // Seen from behind, a bump is a dent.
    mat2x3 along = beside * side * transpose(uv_steps(NORMAL_MAP));
#ifdef TANGENTS
    vec4 tangent = tangent_at(fragment) * (gl_FrontFacing ? 1.0 : -1.0);
    vec3 against_bitangent = cross(tangent.xyz, fragment.normal) * tangent.w;
    if (against_bitangent != vec3(0.0)) along = mat2x3(tangent.xyz, against_bitangent);
#endif
    // A normal map's green points up the picture, against v.
    return unit(fragment.normal * bump.z + unit(along[0]) * bump.x - unit(along[1]) * bump.y);
}
#endif

#ifdef EXTENDED
uniform sampler2D extension_rows, specular_map, specular_color_map, sheen_map, sheen_roughness_map;
uniform sampler2D clearcoat_map, clearcoat_roughness_map, transmission_map;

Extensions extensions_at(Fragment fragment) {
    mat4 row;
    int draw = int(vertex.order * 16777216.0) - 1;
    for (int n = 0; n < 4; n++) row[n] = texelFetch(extension_rows, ivec2(draw % TABLE_WIDTH * 4 + n, draw / TABLE_WIDTH), 0);
    Extensions e = Extensions(row[0].rgb, row[0].w, row[1].rgb, row[1].w, row[2].x, row[2].y, row[2].z, row[3].rgb, row[3].w);
#ifdef SPECULAR_MAP
    e.specular *= sample_map(specular_map, SPECULAR_MAP, fragment).r;
#endif
#ifdef SPECULAR_COLOR_MAP
    e.f0 *= sample_map(specular_color_map, SPECULAR_COLOR_MAP, fragment).rgb;
#endif
#ifdef SHEEN_MAP
    e.sheen *= sample_map(sheen_map, SHEEN_MAP, fragment).rgb;
#endif
#ifdef SHEEN_ROUGHNESS_MAP
    e.sheen_roughness *= sample_map(sheen_roughness_map, SHEEN_ROUGHNESS_MAP, fragment).r;
#endif
#ifdef CLEARCOAT_MAP
    e.clearcoat *= sample_map(clearcoat_map, CLEARCOAT_MAP, fragment).r;
#endif
#ifdef CLEARCOAT_ROUGHNESS_MAP
    e.clearcoat_roughness *= sample_map(clearcoat_roughness_map, CLEARCOAT_ROUGHNESS_MAP, fragment).g;
#endif
#ifdef TRANSMISSION_MAP
    e.transmission *= sample_map(transmission_map, TRANSMISSION_MAP, fragment).r;
#endif
    return e;
}
#else
Extensions extensions_at(Fragment fragment) {
    return plain_extensions(1.0);
}
#endif

vec4 shaded(Fragment fragment, vec3 color) {
    vec3 normal = fragment.normal, emission = vec3(0.0);
    float metallic = 0.0, roughness = vertex.parameters.y, occlusion = 1.0;
#ifdef ORTHOGRAPHIC
    vec3 to_eye = -axis.xyz;
#else
    vec3 to_eye = -normalize(fragment.position);
#endif
#ifdef METAL
    metallic = vertex.parameters.x;
#endif
#ifdef EMISSIVE
    emission = vertex.extras.rgb;
#endif
#ifdef METALLIC_ROUGHNESS_MAP
    vec4 factors = sample_map(metallic_roughness_map, METALLIC_ROUGHNESS_MAP, fragment);
    roughness *= factors.g;
    metallic *= factors.b;
#endif
#ifdef NORMAL_MAP
    normal = mapped_normal(fragment);
#endif
#ifdef EMISSIVE_MAP
    emission *= sample_map(emissive_map, EMISSIVE_MAP, fragment).rgb;
#endif
#ifdef OCCLUSION_MAP
    occlusion = mix(1.0, sample_map(occlusion_map, OCCLUSION_MAP, fragment).r, occlusion_strength);
#endif
    Surface surface = Surface(fragment.position, normal, color, metallic, roughness, occlusion);
    return reflected(surface, extensions_at(fragment), fragment.normal, to_eye, true, emission);
}
#endif

// Its alpha is under 1 only for glass.
vec4 radiance_of(Fragment fragment) {
    vec4 color = vec4(vertex.color.rgb * fragment.modulation.rgb, 1.0);
#ifdef LIT
    color = shaded(fragment, color.rgb);
#endif
    return vec4(tone_mapped(color.rgb), color.a);
}

#ifdef LAYERED
// A layer takes two passes. The first finds the nearest surface that is left, and writes where its plane ends. The
// second blends all that lies in that plane. They are one program, so that both come to the very same nearness.

uniform sampler2D light, layer_ends, previous_ends, opaque_nearness;
uniform float is_finding;

void main() {
    Fragment fragment = locate();
    ivec2 at = ivec2(gl_FragCoord.xy);
    float alpha = vertex.color.a * fragment.modulation.a;
    bool shows = fragment.counts && alpha > 0.0 && fragment.nearness < texelFetch(previous_ends, at, 0).r;
    shows = shows && fragment.nearness + fragment.tolerance > texelFetch(opaque_nearness, at, 0).r;
    shows = shows && texelFetch(light, at, 0).a < 1.0 - DARK;
    if (is_finding > 0.0) {
        pixel = vec4(fragment.nearness - fragment.tolerance);
    } else {
        shows = shows && fragment.nearness >= texelFetch(layer_ends, at, 0).r;
#ifndef MAPS
        if (!shows) discard;
#endif
        vec4 color = radiance_of(fragment);
        pixel = vec4(color.rgb, 1.0) * (color.a * alpha);
        gl_FragDepth = vertex.order;  // Where strokes of one draw meet, only the first passes.
    }
    if (!shows) discard;
}
#else
void main() {
    Fragment fragment = locate();
#if defined(HOLD_OUT)
    pixel = vec4(0.0);
#elif defined(DIRECT)
    pixel = vec4(srgb_from_linear(radiance_of(fragment).rgb), 1.0);
#else
    pixel = vec4(radiance_of(fragment).rgb, 1.0);
#endif
    if (!fragment.counts) discard;
}
#endif
