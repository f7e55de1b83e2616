// A fragment's colour: as premultiplied linear light, or in sRGB if it goes straight into the picture.

#include "spot"

uniform sampler2D light, ceilings, floors;
uniform float is_first_layer;

out vec4 pixel;

const float OPAQUE = 1.0 - 1.0 / 512.0;  // nothing can show behind layers that add up to this

#ifdef LIT
#include "lighting"

uniform sampler2D metal_map, normal_map, glow_map, occlusion_map;
uniform float normal_scale, occlusion_strength;

#ifdef NORMAL_MAP
// The normal as its map bends it, in the mesh's own frame, or one found from how position and UV change (Schueler 2013).
vec3 bumped(Spot spot) {
    vec3 bump = (2.0 * look_up(normal_map, NORMAL_MAP, spot).xyz - 1.0) * vec3(normal_scale, normal_scale, 1.0);
    mat2x3 across = steps();
    mat2x3 beside = mat2x3(cross(across[1], spot.normal), cross(spot.normal, across[0]));
    float side = (dot(across[0], beside[0]) < 0.0 ? -1e3 : 1e3) / length(across[0]);
    if (!gl_FrontFacing) side = -side;  // Seen from behind, a bump is a dent.
    mat2x3 along = beside * side * transpose(uv_steps(NORMAL_MAP));
#ifdef TANGENTS
    vec4 tangent = tangent_at(spot) * (gl_FrontFacing ? 1.0 : -1.0);
    vec3 against_bitangent = cross(tangent.xyz, spot.normal) * tangent.w;
    if (against_bitangent != vec3(0.0)) along = mat2x3(tangent.xyz, against_bitangent);
#endif
    // A normal map's green points up the picture, against v.
    return unit(spot.normal * bump.z + unit(along[0]) * bump.x - unit(along[1]) * bump.y);
}
#endif

vec3 shaded(Spot spot, vec3 color) {
    vec3 normal = spot.normal, glow = vec3(0.0);
    float metallic = 0.0, roughness = surface.traits.y, occlusion = 1.0;
#ifdef ORTHOGRAPHIC
    vec3 to_eye = -axis.xyz;
#else
    vec3 to_eye = -normalize(spot.position);
#endif
#ifdef METAL
    metallic = surface.traits.x;
#endif
#ifdef GLOWS
    glow = surface.extras.rgb;
#endif
#ifdef METAL_MAP
    vec4 finish = look_up(metal_map, METAL_MAP, spot);
    roughness *= finish.g;
    metallic *= finish.b;
#endif
#ifdef NORMAL_MAP
    normal = bumped(spot);
#endif
#ifdef GLOW_MAP
    glow *= look_up(glow_map, GLOW_MAP, spot).rgb;
#endif
#ifdef OCCLUSION_MAP
    occlusion = mix(1.0, look_up(occlusion_map, OCCLUSION_MAP, spot).r, occlusion_strength);
#endif
    Light incoming = arriving(spot.position, normal, spot.normal, to_eye, roughness, occlusion);
    return reflected(incoming, color, metallic) + glow;
}
#endif

void main() {
    Spot spot = locate();
    vec3 color = surface.color.rgb * spot.tint.rgb;
#ifdef LIT
    color = shaded(spot, color);
#endif
    color = clamp(color, 0.0, 1.0);

#ifdef PEELED
    pixel = vec4(color, 1.0) * surface.color.a * spot.tint.a;
    ivec2 at = ivec2(gl_FragCoord.xy);
    bool is_next = is_first_layer > 0.0 || spot.nearness < texelFetch(ceilings, at, 0).r;
    if (!is_next || spot.nearness <= texelFetch(floors, at, 0).r || texelFetch(light, at, 0).a > OPAQUE) discard;
#elif defined(HOLD_OUT)
    pixel = vec4(0.0);
#elif defined(DIRECT)
    pixel = vec4(encoded(color), 1.0);
#else
    pixel = vec4(color, 1.0);
#endif
#ifdef VARYING_ALPHA
    if (spot.tint.a == 0.0) discard;
#endif
    if (!spot.counts) discard;
}
