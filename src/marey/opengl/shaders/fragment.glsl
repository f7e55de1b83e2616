// What painting and sensing share: where a fragment lies, which way it faces, its tint, and whether it counts.

#include "srgb"

#if defined(STROKE) || defined(DECAL) || !defined(CLIP_CONTROL)
#define WRITES_DEPTH
#endif

in Surface {
#include "varyings"
} surface;

uniform vec4 axis;  // depth in this pass's view
uniform vec4 depth_axis;  // depth in the camera's own, which a lens's facet is turned from
uniform vec2 nearness_terms, limits, jitter;
uniform float pixel_size, stroke_lift, opacity, cutoff;
uniform sampler2D color_map;

struct Spot {
    vec3 position;
    vec4 tint;
    float nearness;
    float along;  // of a segment, from 0 to 1
    bool counts;
};

float nearness_at(float depth) {
#ifdef ORTHOGRAPHIC
    return nearness_terms.x * depth + nearness_terms.y;
#else
    return nearness_terms.x + nearness_terms.y / depth;
#endif
}

// Every sample of a pixel reads a map at the pixel's centre, which keeps the map sharp.
vec4 look_up(sampler2D map, vec2 uv) {
#ifdef JITTERED
    uv -= dFdx(uv) * jitter.x + dFdy(uv) * jitter.y;
#endif
#ifdef BENT
    return texture(map, uv, log2(pixel_size));
#else
    return texture(map, uv);
#endif
}

#ifdef STROKE
flat in vec4 segment, span, tint_change;
flat in vec3 way;

// A stroke owns all that is within half its width, at the depth of its nearest point.
void follow_stroke(inout Spot spot, vec2 nudge) {
    float radius = 0.5 * surface.traits.z * pixel_size;
    vec2 from_start = gl_FragCoord.xy + nudge - segment.xy;
    float share = clamp(dot(from_start, segment.zw) / (dot(segment.zw, segment.zw) + 1e-12), 0.0, 1.0);
    // Of two samples that are both exactly a radius away, the 1e-3 keeps the top or left one.
    spot.counts = length(from_start - share * segment.zw + 1e-3) <= radius;
    spot.along = mix(span.x, span.y, share * span.z / mix(span.w, span.z, share));
    spot.position += spot.along * way;
    float depth = dot(vec4(spot.position, 1.0), axis), lift = stroke_lift * max(radius, 0.75 * pixel_size);
#ifndef ORTHOGRAPHIC
    lift *= depth;
#endif
    spot.nearness = nearness_at(depth - min(lift, 0.5 * max(depth - limits.x, 0.0)));
}
#else
vec3 unit(vec3 vector) {
    return vector * inversesqrt(max(dot(vector, vector), 1e-36));
}

// Toward the side that is seen.
vec3 facing(vec3 normal) {
#ifdef FLAT
    vec3 right = dFdx(surface.position), down = dFdy(surface.position);
    return unit(cross(unit(down), unit(right)));
#else
    return unit(gl_FrontFacing ? normal : -normal);
#endif
}
#endif

Spot locate(vec2 nudge) {
    Spot spot = Spot(surface.position, vec4(1.0), gl_FragCoord.z, 0.0, true);
#ifdef STROKE
    follow_stroke(spot, nudge);
#elif !defined(CLIP_CONTROL)
    spot.nearness = nearness_at(dot(vec4(spot.position, 1.0), axis));
#endif
#if defined(WRITES_DEPTH) || defined(BENT)
    float depth = dot(vec4(spot.position, 1.0), depth_axis);
    spot.counts = spot.counts && depth >= limits.x && depth <= limits.y;
#endif
#ifdef DECAL
    // What is see-through and lies exactly on a surface must show, though each was rounded to the grid in its own way.
    spot.nearness *= 1.0 + 4e-6;
#ifndef STROKE
    spot.nearness += fwidth(spot.nearness) / 64.0;
#endif
#endif
#ifdef WRITES_DEPTH
    gl_FragDepth = spot.nearness = clamp(spot.nearness, 1e-30, 1.0);
#endif

#if defined(TINTED) && defined(STROKE)
    spot.tint = surface.tint + spot.along * tint_change;
#elif defined(TINTED)
    spot.tint = clamp(surface.tint, 0.0, 1.0);
#endif
#ifdef COLOR_MAP
    vec4 texel = look_up(color_map, surface.color_uv);
    spot.tint *= vec4(decoded(texel.rgb), texel.a);
#endif
#ifdef MASKED
    spot.tint.a = step(cutoff, spot.tint.a * opacity);
#elif defined(PATCHY)
    spot.tint.a *= opacity;
#else
    spot.tint.a = 1.0;
#endif
    return spot;
}
