// A fragment of a triangle, where the rasteriser has put it.

uniform vec2 jitter;

Fragment find() {
    Fragment fragment = Fragment(vertex.position, vertex.normal, vec4(1.0), vec2(0.0), gl_FragCoord.z, 0.0, true);
#ifdef VERTEX_COLORS
    fragment.modulation = vertex.vertex_color;
#endif
#ifdef SHADER_DEPTH
    fragment.nearness = nearness_at(dot(vec4(fragment.position, 1.0), axis));
#endif
#ifdef LAYERED
    fragment.tolerance = fwidth(fragment.nearness) / 128.0;  // Each face was rounded to the grid in its own way.
#endif
    return fragment;
}

// Two steps across the face, and what they change a map's u and v by.
mat2x3 steps() {
    return mat2x3(dFdx(vertex.position), dFdy(vertex.position));
}

#ifdef TANGENTS
vec4 tangent_at(Fragment fragment) {
    return vertex.tangent;
}
#endif

#ifdef MAPS
mat2 uv_steps(int map) {
    return mat2(dFdx(vertex.uvs[map]), dFdy(vertex.uvs[map]));
}

vec4 sample_map(sampler2D image, int map, Fragment fragment) {
#if defined(JITTERED)
    return texture(image, vertex.uvs[map] - uv_steps(map) * jitter);  // at the pixel's centre, to keep it sharp
#elif defined(DISTORTED)
    mat2 pixel = uv_steps(map) * inverse(stretch());
    return textureGrad(image, vertex.uvs[map], pixel[0], pixel[1]);
#else
    return texture(image, vertex.uvs[map]);
#endif
}
#endif
