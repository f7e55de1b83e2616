// A spot on a triangle, where the rasteriser has put it.

uniform vec2 jitter;

Spot find() {
    Spot spot = Spot(surface.position, surface.normal, vec4(1.0), vec2(0.0), gl_FragCoord.z, true);
#ifdef TINTED
    spot.tint = surface.tint;
#endif
#ifndef CLIP_CONTROL
    spot.nearness = nearness_at(dot(vec4(spot.position, 1.0), axis));
#endif
#ifdef DECAL
    spot.nearness += fwidth(spot.nearness) * surface.rank / 128.0;  // Each face was rounded to the grid in its own way.
#endif
    return spot;
}

// Two steps across the face, and what they change a map's u and v by.
mat2x3 steps() {
    return mat2x3(dFdx(surface.position), dFdy(surface.position));
}

#ifdef TANGENTS
vec4 tangent_at(Spot spot) {
    return surface.tangent;
}
#endif

#ifdef MAPS
mat2 uv_steps(int map) {
    return mat2(dFdx(surface.uvs[map]), dFdy(surface.uvs[map]));
}

vec4 look_up(sampler2D image, int map, Spot spot) {
#if defined(JITTERED)
    return texture(image, surface.uvs[map] - uv_steps(map) * jitter);  // at the pixel's centre, to keep it sharp
#elif defined(BENT)
    mat2 pixel = uv_steps(map) * inverse(stretch());
    return textureGrad(image, surface.uvs[map], pixel[0], pixel[1]);
#else
    return texture(image, surface.uvs[map]);
#endif
}
#endif
