// The helper floor: a last layer behind everything, found for each pixel with no geometry.

uniform mat4x3 floor_from_pixel;  // u / w, v / w, 1 / w, and 1 / depth or -depth
uniform vec3 floor_normal, floor_color;
uniform float floor_radius, floor_contrast;

// 1 and -1 in alternate units, averaged over `width`, and fading to 0 where stripes would alias.
vec2 stripes(vec2 uv, vec2 width) {
    vec2 from_middle = abs(uv - 0.5 - 2.0 * round((uv - 0.5) * 0.5)), limit = clamp(1.5 - 1.5 * width, 0.0, 1.0);
    return clamp((1.0 - 2.0 * from_middle) / width, -limit, limit);
}

// Premultiplied. `place` and `steps` are as `through_lens` gives them.
vec4 floor_light(vec2 place, mat2 steps) {
    vec4 scaled = vec3(place, 1.0) * floor_from_pixel;
    vec2 uv = scaled.xy / scaled.z;
    float fade = 1.0 - dot(uv, uv) / (floor_radius * floor_radius);
    if (!(scaled.z > 0.0 && fade > 0.0)) return vec4(0.0);

    vec2 recedes = floor_from_pixel[2].xy;
    vec2 u_change = (floor_from_pixel[0].xy - uv.x * recedes) * steps;
    vec2 v_change = (floor_from_pixel[1].xy - uv.y * recedes) * steps;
    vec2 chequer = stripes(uv, vec2(dot(abs(u_change), vec2(1.0)), dot(abs(v_change), vec2(1.0))) / scaled.z + 1e-9);
    vec3 ray = vec3(place, 1.0) * ray_from_pixel;
#ifdef ORTHOGRAPHIC
    vec3 position = ray - axis.xyz * scaled.w;
#else
    vec3 position = ray / scaled.w;
#endif
    vec3 color = floor_color * (1.0 + floor_contrast * chequer.x * chequer.y);
    Surface surface = Surface(position, floor_normal, color, 0.0, 1.0, 1.0);
    color = reflected(surface, plain_extensions(0.0), floor_normal, floor_normal, false, vec3(0.0)).rgb;
#ifdef SHADOW_FLOOR
    in_the_open = true;
    vec3 open = reflected(surface, plain_extensions(0.0), floor_normal, floor_normal, false, vec3(0.0)).rgb;
    if (!any(lessThan(color, open))) return vec4(0.0);
    float kept = dot(color, vec3(1.0)) / dot(open, vec3(1.0));
#ifdef TRUE_ALPHA
    kept = srgb_from_linear(vec3(kept)).r;  // Whatever shows this picture will blend sRGB values, not light.
#endif
    return vec4(0.0, 0.0, 0.0, 1.0 - kept) * fade * fade * fade;
#else
    return vec4(tone_mapped(color), 1.0) * fade * fade * fade;
#endif
}
