// Prints a repository's calls and overrides as javac sees them: java Judge.java ROOT < paths
import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.*;
import java.util.regex.Pattern;
import javax.lang.model.element.*;
import javax.lang.model.type.TypeKind;
import javax.lang.model.util.ElementFilter;
import javax.tools.ToolProvider;

public class Judge {
  static Path root;
  static JavacTask task;
  static Trees trees;
  /** Where each class, method and constructor is named, as the members of a JSON object. */
  static final Map<Element, String> places = new LinkedHashMap<>();
  static final List<String> calls = new ArrayList<>();

  public static void main(String[] arguments) throws IOException {
    root = Path.of(arguments[0]);
    var compiler = ToolProvider.getSystemJavaCompiler();
    var paths = new BufferedReader(new InputStreamReader(System.in)).lines()
        .filter(name -> !name.endsWith("module-info.java")).map(root::resolve).toList();
    var files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
    var options = List.of("-proc:none", "-XDshould-stop.ifError=FLOW");
    task = (JavacTask) compiler.getTask(
        null, files, problem -> {}, options, null, files.getJavaFileObjectsFromPaths(paths));
    trees = Trees.instance(task);
    var units = task.parse();
    task.analyze();
    for (var unit : units) new Definitions(unit).scan(unit, null);
    for (var unit : units) new Calls(unit).scan(unit, null);
    var defined = places.keySet().stream().map(each -> "\"" + each.getSimpleName() + "\"").toList();
    new PrintStream(System.out, true, StandardCharsets.UTF_8).printf(
        "{\"calls\": %s, \"implementations\": %s, \"defined\": %s}", calls, overrides(), defined);
  }

  static List<String> overrides() {
    var byName = new HashMap<Name, List<ExecutableElement>>();
    var methods = ElementFilter.methodsIn(places.keySet());
    for (var method : methods) byName.computeIfAbsent(method.getSimpleName(), name -> new ArrayList<>()).add(method);
    var found = new ArrayList<String>();
    for (var method : methods) {
      var overriding = byName.get(method.getSimpleName()).stream()
          .filter(other -> task.getElements().overrides(other, method, (TypeElement) other.getEnclosingElement()))
          .toList();
      if (overriding.isEmpty()) continue;
      found.add("{%s, \"name\": \"%s\", \"implementations\": %s}"
          .formatted(places.get(method), method.getSimpleName(), placesOf(overriding)));
    }
    return found;
  }

  static List<String> placesOf(List<? extends Element> elements) {
    return elements.stream().filter(places::containsKey).map(each -> "{" + places.get(each) + "}").toList();
  }

  static class FileScanner extends TreePathScanner<Void, Void> {
    final CompilationUnitTree unit;
    final String text;

    FileScanner(CompilationUnitTree unit) throws IOException {
      this.unit = unit;
      text = unit.getSourceFile().getCharContent(true).toString();
    }

    /** Negative for a tree that is absent, or that the compiler made. */
    int end(Tree tree) {
      return tree == null ? -1 : (int) trees.getSourcePositions().getEndPosition(unit, tree);
    }

    String place(int offset) {
      var path = root.relativize(Path.of(unit.getSourceFile().toUri()));
      return "\"path\": \"%s\", \"line\": %d".formatted(path, unit.getLineMap().getLineNumber(offset));
    }
  }

  static class Definitions extends FileScanner {
    Definitions(CompilationUnitTree unit) throws IOException {
      super(unit);
    }

    public Void visitClass(ClassTree tree, Void nothing) {
      if (!tree.getSimpleName().isEmpty()) add(tree, tree.getSimpleName(), end(tree.getModifiers()));
      return super.visitClass(tree, nothing);
    }

    public Void visitMethod(MethodTree tree, Void nothing) {
      var owner = (ClassTree) getCurrentPath().getParentPath().getLeaf();
      var name = tree.getReturnType() == null ? owner.getSimpleName() : tree.getName();
      add(tree, name, end(tree.getModifiers()));
      return super.visitMethod(tree, nothing);
    }

    void add(Tree tree, Name name, int afterModifiers) {
      var element = trees.getElement(getCurrentPath());
      if (element == null || end(tree) < 0) return;
      int start = Math.max(afterModifiers, (int) trees.getSourcePositions().getStartPosition(unit, tree));
      var word = Pattern.compile("(?<![\\w$])" + Pattern.quote(name.toString()) + "(?![\\w$])").matcher(text);
      if (word.find(start)) places.put(element, place(word.start()));
    }
  }

  static class Calls extends FileScanner {
    /** The names that the file imports from packages that are not installed. */
    final Set<String> missing = new HashSet<>();

    Calls(CompilationUnitTree unit) throws IOException {
      super(unit);
    }

    public Void visitImport(ImportTree tree, Void nothing) {
      var imported = (MemberSelectTree) tree.getQualifiedIdentifier();
      var type = tree.isStatic() ? imported.getExpression() : imported;
      if (task.getElements().getTypeElement(type.toString()) == null) missing.add(imported.getIdentifier().toString());
      return null;
    }

    public Void visitMethodInvocation(MethodInvocationTree tree, Void nothing) {
      var callee = tree.getMethodSelect();
      if (element(callee) instanceof ExecutableElement method) {
        // A method that the compiler made, such as an enum's `values`, is neither inside nor outside.
        boolean isMade = !places.containsKey(method) && places.containsKey(method.getEnclosingElement());
        if (method.getKind() == ElementKind.METHOD && !isMade && !isGuess(method, tree.getArguments())) {
          add(callee, List.of(method));
        }
      } else if (isMissing(callee)) {
        add(callee, List.of());
      }
      return super.visitMethodInvocation(tree, nothing);
    }

    public Void visitNewClass(NewClassTree tree, Void nothing) {
      Tree callee = tree.getIdentifier();
      if (callee instanceof ParameterizedTypeTree generic) callee = generic.getType();
      if (isMissing(callee)) {
        add(callee, List.of());
      } else if (element(callee) instanceof TypeElement type && type.asType().getKind() != TypeKind.ERROR) {
        var targets = new ArrayList<Element>(List.of(type));
        if (tree.getClassBody() == null && trees.getElement(getCurrentPath()) instanceof ExecutableElement chosen
            && !isGuess(chosen, tree.getArguments())) {
          targets.add(chosen);
        } else {
          targets.addAll(ElementFilter.constructorsIn(type.getEnclosedElements()));
        }
        add(callee, targets);
      }
      return super.visitNewClass(tree, nothing);
    }

    Element element(Tree child) {
      return trees.getElement(new TreePath(getCurrentPath(), child));
    }

    boolean isMissing(Tree callee) {
      return missing.contains((callee instanceof MemberSelectTree member ? member.getExpression() : callee).toString());
    }

    /** An argument of an unknown type fits every overload, so the compiler's choice means nothing. */
    boolean isGuess(ExecutableElement method, List<? extends Tree> arguments) {
      return arguments.stream().map(each -> trees.getTypeMirror(new TreePath(getCurrentPath(), each)))
              .anyMatch(type -> type == null || type.getKind() == TypeKind.ERROR)
          && task.getElements().getAllMembers((TypeElement) method.getEnclosingElement()).stream()
              .anyMatch(other -> other != method && other.getSimpleName().equals(method.getSimpleName()));
    }

    void add(Tree callee, List<Element> targets) {
      var name = callee instanceof MemberSelectTree member ? member.getIdentifier().toString() : callee.toString();
      int start = end(callee) - name.length();
      if (!text.startsWith(name, start) || !Character.isJavaIdentifierStart(name.charAt(0))) return;
      int column = text.codePointCount(text.lastIndexOf('\n', start) + 1, start);
      calls.add("{%s, \"column\": %d, \"name\": \"%s\", \"targets\": %s}"
          .formatted(place(start), column, name, placesOf(targets)));
    }
  }
}
