// From light to what a screen can show. It repeats marey.shading.tone_mapping.

uniform float gain;

vec3 pbr_neutral(vec3 color) {
    float least = min(min(color.r, color.g), color.b);
    color -= least < 2.0 * F90 ? least - least * least * (0.25 / F90) : F90;
    float peak = max(max(max(color.r, color.g), color.b), START);
    float new_peak = 1.0 - (1.0 - START) * (1.0 - START) / (peak + (1.0 - 2.0 * START));
    return mix(vec3(new_peak), color * (new_peak / peak), 1.0 / (DESATURATION * (peak - new_peak) + 1.0));
}

vec3 tone_mapped(vec3 color) {
#ifdef EXPOSED
    color = clamp(color * gain, 0.0, BLINDING);
#endif
#if defined(LINEAR)
    return color;
#elif defined(NEUTRAL)
    color = pbr_neutral(color);
#endif
    return clamp(color, 0.0, 1.0);
}
