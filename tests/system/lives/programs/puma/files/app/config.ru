require "digest"
require "fileutils"
require "rack"

run lambda { |env|
  request = Rack::Request.new(env)
  text =
    case request.path
    when "/upload"
      upload = request.POST.fetch("file")
      FileUtils.mkdir_p("storage/files")
      FileUtils.mv(upload[:tempfile].path, "storage/files/upload")
      Digest::SHA256.file("storage/files/upload").hexdigest
    when "/download"
      next Rack::Files.new("storage/files").call(env.merge("PATH_INFO" => "/upload"))
    when "/export"
      system("tar", "-czf", "storage/export.tar.gz", "storage/files", exception: true)
      "exported"
    else
      "first"
    end
  [200, { "Content-Type" => "text/plain" }, [text]]
}
