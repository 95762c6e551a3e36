// A JNI library that forgets ReleaseStringUTFChars.
// flags: -isystem "$(dirname "$(readlink -f "$(command -v javac)")")"/../include
// flags: -isystem "$(dirname "$(readlink -f "$(command -v javac)")")"/../include/linux
#include <jni.h>
#include <string.h>

#ifdef PLUGIN
JNIEXPORT jint JNICALL Java_OffHeap_measure(JNIEnv *env, jclass class, jstring text)
{
    (void)class;
    return (jint)strlen((*env)->GetStringUTFChars(env, text, NULL));
}
#else
int main(void)
{
    return 0;
}
#endif
