import java.util.jar.JarFile;

/** Verifies every class on the class path, and says how many there were. */
public class LinkAll {
    public static void main(String[] arguments) throws Exception {
        int linked = 0;
        for (String path : System.getProperty("java.class.path").split(":")) {
            if (!path.endsWith(".jar"))
                continue;
            for (var entry : java.util.Collections.list(new JarFile(path).entries())) {
                String name = entry.getName().replace('/', '.');
                if (!name.endsWith(".class") || name.contains("-"))
                    continue;
                try {
                    name = name.substring(0, name.length() - ".class".length());
                    Class.forName(name, false, LinkAll.class.getClassLoader()).getDeclaredMethods();
                    linked++;
                } catch (NoClassDefFoundError optionalDependency) {
                    continue;
                } catch (LinkageError error) {
                    System.out.println(name + " " + error.getClass());
                }
            }
        }
        System.out.println(linked);
    }
}
