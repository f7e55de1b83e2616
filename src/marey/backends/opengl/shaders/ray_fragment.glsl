// A fragment of a triangle, where a ray that is a little off the texel's centre meets it. conservative.geom comes before this.

flat in mat3 edges;
flat in mat2x3 ways, normal_changes;
#ifdef VERTEX_COLORS
flat in mat2x4 vertex_color_changes;
#endif

vec3 shares_at_ray() {
    return vec3(2.0 * sampled_place() / viewport - 1.0, 1.0) * edges;
}

Fragment find() {
    vec3 shares = shares_at_ray();
    vec2 weights = shares.yz / (shares.x + shares.y + shares.z);
    vec3 position = vertex.position + ways * weights;
    vec4 vertex_color = vec4(1.0);
#ifdef VERTEX_COLORS
    vertex_color = vertex.vertex_color + vertex_color_changes * weights;
#endif
    float nearness = nearness_at(dot(vec4(position, 1.0), axis));
    bool inside = all(greaterThanEqual(shares, vec3(0.0))) && shares != vec3(0.0);
    return Fragment(position, vertex.normal + normal_changes * weights, vertex_color, weights, nearness, 0.0, inside);
}

mat2x3 steps() {
    return ways;
}

#ifdef TANGENTS
flat in mat2x4 tangent_changes;

vec4 tangent_at(Fragment fragment) {
    return vertex.tangent + tangent_changes * fragment.weights;
}
#endif

#ifdef MAPS
flat in vec4 uv_changes[MAPS];

mat2 uv_steps(int map) {
    return mat2(uv_changes[map]);
}

vec4 sample_map(sampler2D image, int map, Fragment fragment) {
    mat3 slopes = transpose(edges) / dot(shares_at_ray(), vec3(1.0));
    vec2 right = slopes[0].yz - fragment.weights * dot(slopes[0], vec3(1.0));
    vec2 down = slopes[1].yz - fragment.weights * dot(slopes[1], vec3(1.0));
    mat2 pixel = uv_steps(map) * mat2(2.0 * right / viewport.x, 2.0 * down / viewport.y) * inverse(stretch());
    return textureGrad(image, vertex.uvs[map] + uv_steps(map) * fragment.weights, pixel[0], pixel[1]);
}
#endif
