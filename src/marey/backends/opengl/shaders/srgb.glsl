// The sRGB curve, as polynomials. Every byte survives decoding and encoding again.

vec3 srgb_from_linear(vec3 linear) {
    vec3 t = sqrt(linear);
    vec3 curve = (((t * -0.30959197 + 0.84285170) * t - 0.94491794) * t + 1.44791871) * t - 0.03700652;
    return mix(curve, 12.92 * linear, lessThan(linear, vec3(0.0031308)));
}

vec3 linear_from_srgb(vec3 s) {
    vec3 curve = (((s * -0.11679151 + 0.52651553) * s + 0.56036783) * s + 0.02840518) * s + 0.00104621;
    return mix(curve, s * (1.0 / 12.92), lessThan(s, vec3(0.04045)));
}
