// One triangle over the whole viewport, at a nearness of 0.

void main() {
    vec2 corner = vec2(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0);
#ifdef CLIP_CONTROL
    gl_Position = vec4(corner, 0.0, 1.0);
#else
    gl_Position = vec4(corner, -1.0, 1.0);
#endif
}
